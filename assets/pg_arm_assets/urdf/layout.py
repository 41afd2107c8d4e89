"""Which joints are controlled, follow, are swept or stand still; and so where each link lies."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pg_arm_assets.description import Array, Joint, Range, joint_transform
from pg_arm_assets.urdf import ranges
from pg_arm_assets.urdf.tree import Tree, origin_of

MAX_JOINTS = 16
MAX_MOVING_JOINTS = 48


class Placement(NamedTuple):
    """The segment that a link belongs to (0 is the base), and its frame there, (4, 4)."""

    segment: int
    frame: Array


@dataclass(frozen=True)
class Layout:
    """Joints are keyed by the link that they move, and lie in their parent segment's frame.

    Attributes:
        moving: The controlled joints and their followers, the tool's chain first.
        fingers: The joints that are swept over their travel.
        placements: Each link, with the fingers at rest and part of the segment that carries them.
        finger_placements: Each link, with the fingers as segments of their own.
    """

    moving: dict[str, Joint]
    fingers: dict[str, Joint]
    placements: dict[str, Placement]
    finger_placements: dict[str, Placement]
    notes: list[str]


def lay_out(tree: Tree, joints: dict[str, Joint], tool: str, given: Mapping[str, Range]) -> Layout:
    """`joints` are those of `read_joints`. A `given` range of no length locks its joint."""
    notes: list[str] = []
    joints = _without_lost_leaders(tree, joints, tool, notes)
    fixed = {x.text("name") for link, x in tree.joint_above.items() if link not in joints}
    given = {name: ends for name, ends in given.items() if name not in fixed or any(ends)}
    ranges.check_given(given, joints.values())
    locked = {name for name, (lower, upper) in given.items() if lower == upper}
    free = {
        link: joint.drive.leader
        for link, joint in joints.items()
        if joint.drive.multiplier and joint.drive.leader not in locked
    }
    chain = [link for link in tree.path_to(tool) if link in free]
    controlled = {free[link] for link in chain}
    moving = chain + [link for link in free if free[link] in controlled and link not in chain]
    if not 0 < len(controlled) <= MAX_JOINTS or len(moving) > MAX_MOVING_JOINTS:
        raise tree.links[tool].error(
            f"is moved by {len(controlled)} joints that are not locked, and {len(moving)} with "
            f"those that mimic them; 1 to {MAX_JOINTS} and {MAX_MOVING_JOINTS} are supported"
        )
    wrist = ([link for link in chain if not joints[link].mimic] or chain)[-1]
    carrying = {free[above] for link in moving for above in tree.path_to(link) if above in free}
    swept = {free[link] for link in free if wrist in tree.path_to(link)} - controlled - carrying

    link_of = {joint.name: link for link, joint in joints.items()}
    for name in sorted(given.keys() - locked - controlled - swept):
        raise tree.joint_above[link_of[name]].error(
            "is off the way to the tool, so it stands still. Give its position twice in "
            "cell.joint_limits, in place of a range"
        )
    rest = {n: ranges.resting_position(joints[link], given.get(n)) for n, link in link_of.items()}
    for name in (name for name in link_of if name in controlled | swept):
        link = link_of[name]
        followers = [each for each in free if free[each] == name and each != link]
        known = joints[link], tree.joint_above[link], [joints[each] for each in followers]
        if name in controlled:
            joints[link] = ranges.controlled(*known, given.get(name), notes)
        else:
            joints[link] = ranges.travel(*known, given.get(name))
        joints |= {each: ranges.following(joints[each], joints[link]) for each in followers}
    fingers = [x for x in free if free[x] in swept and joints[x].lower < joints[x].upper]

    held = {x: joint.drive.position(rest.get(joint.drive.leader, 0)) for x, joint in joints.items()}
    notes += _notes(joints, [link for link in joints if link not in moving], fingers, held)
    placements, _ = _placed(tree, joints, moving, held)
    finger_placements, placed = _placed(tree, joints, moving + fingers, held)
    by_role = ({link: placed[link] for link in links} for links in (moving, fingers))
    return Layout(next(by_role), next(by_role), placements, finger_placements, notes)


def _without_lost_leaders(
    tree: Tree, joints: dict[str, Joint], tool: str, notes: list[str]
) -> dict[str, Joint]:
    """A gripper's macro often forgets a prefix in <mimic>. Such a finger counts as free."""
    names, joints = {element.text("name") for element in tree.joint_above.values()}, dict(joints)
    for link, joint in joints.items():
        if joint.drive.leader not in names:
            problem = f"mimics '{joint.drive.leader}', which is not defined"
            if link in tree.path_to(tool):
                raise tree.joint_above[link].error(problem)
            notes.append(f"Joint '{joint.name}' {problem}, so it counts as a joint of its own.")
            joints[link] = replace(joint, mimic=None)
    return joints


def _placed(
    tree: Tree, joints: dict[str, Joint], moving: list[str], held: dict[str, float]
) -> tuple[dict[str, Placement], dict[str, Joint]]:
    """Each link's place if those in `moving` begin segments, and their joints in that place."""
    placements, placed = {tree.root: Placement(0, np.eye(4))}, {}
    for link in list(tree.links)[1:]:
        segment, frame = placements[tree.parent(link)]
        if link in moving:
            placed[link] = replace(joints[link], parent=segment, origin=frame @ joints[link].origin)
            placements[link] = Placement(moving.index(link) + 1, np.eye(4))
        elif link in joints:
            placements[link] = Placement(segment, frame @ joint_transform(joints[link], held[link]))
        else:
            placements[link] = Placement(segment, frame @ origin_of(tree.joint_above[link]))
    return placements, placed


def _notes(
    joints: dict[str, Joint], uncontrolled: list[str], fingers: list[str], held: dict[str, float]
) -> list[str]:
    notes = []
    if fingers:
        listed = (
            f"{j.name} ({j.lower:.3g} to {j.upper:.3g})" for j in map(joints.__getitem__, fingers)
        )
        notes.append(
            f"The whole travel of these joints is guarded: {', '.join(listed)}. "
            "Narrow or pin it in cell.joint_limits."
        )
    if still := [link for link in uncontrolled if link not in fingers]:
        listed = (f"{joints[link].name} at {held[link] + 0:.3g}" for link in still)
        notes.append(
            f"These joints must stand still: {', '.join(listed)}. "
            "Lock them elsewhere in cell.joint_limits."
        )
    return notes
