"""Which link is the tool."""

import re

import numpy as np

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.urdf.tree import Tree, origin_of

GRIPPER_JOINT = re.compile(r"grip|finger|jaw|knuckle|claw|thumb", re.IGNORECASE)
GRIPPER_LINK = re.compile(r"finger|jaw|knuckle|thumb", re.IGNORECASE)
SENSOR_LINK = re.compile(r"camera|optical|sensor|(?<![a-z])(ft|imu|tag)(?![a-z])", re.IGNORECASE)
# Conventional names, from the point that does the work back to the flange.
TOOL_NAMES = (
    r"(?<![a-z])tcp(?![a-z])|grasp_?(target|frame|point)",
    r"(?<![a-z])tool",
    r"end_?effector|(?<![a-z])(ee|eef|tip)(?![a-z])",
    r"flange",
)


def checked_tool_link(tree: Tree, name: str, source: str) -> str:
    if name not in tree.links:
        raise _choose(f"{source} has no link '{name}'.", _end_links(tree))
    if not any(map(tree.moves, tree.path_to(name))):
        raise _choose(f"No joint of {source} moves link '{name}'.", _end_links(tree))
    return name


def find_tool_link(tree: Tree, source: str) -> str:
    """The link that a maker means as the tool; an error if several are as likely."""
    ends = _end_links(tree)
    if not ends:
        raise DescriptionError(f"{source} has no moving joint outside a gripper. Try --tool-link.")
    if len({_last_moving(tree, link) for link in ends}) > 1:
        raise _choose(f"{source} branches into several arms.", ends)
    usable = [link for link in ends if not SENSOR_LINK.search(link)] or ends
    inner = {above for link in usable for above in tree.path_to(link)[:-1]}
    tips = [link for link in usable if link not in inner]
    for pattern in TOOL_NAMES:
        named = [link for link in usable if re.search(pattern, link, re.IGNORECASE)]
        if named:
            tips = [link for link in named if link in tips] or named
            break
    if len(tips) > 1:
        raise _choose(f"{source} has several links that could be the tool.", tips)
    return _unaliased(tree, tips[0])


def _unaliased(tree: Tree, link: str) -> str:
    """A frame that only repeats the end effector's frame above it stands for that one."""
    parent = tree.parent(link)
    repeats = not tree.moves(link) and np.array_equal(origin_of(tree.joint_above[link]), np.eye(4))
    return parent if repeats and re.search("end_?effector", parent, re.IGNORECASE) else link


def _end_links(tree: Tree) -> list[str]:
    """The links that are fixed to the last joint of an arm, its gripper's joints aside."""
    mimicked = {
        mimic.attributes.get("joint")
        for joint in tree.joint_above.values()
        for mimic in joint.all("mimic")
    }

    def in_gripper(link: str) -> bool:
        joint = tree.joint_above[link]
        name = joint.text("name")
        coupled = joint.all("mimic") or (name in mimicked and link not in carriers)
        return tree.moves(link) and bool(
            coupled or GRIPPER_JOINT.search(name) or GRIPPER_LINK.search(link)
        )

    # A joint that a linkage mimics is still the arm's own if free joints follow it.
    carriers = {
        above
        for link, joint in tree.joint_above.items()
        if tree.moves(link) and not joint.all("mimic")
        for above in tree.path_to(link)[:-1]
    }
    gripper = set(filter(in_gripper, tree.joint_above))
    arm = [link for link in tree.links if gripper.isdisjoint(tree.path_to(link))]
    inner = {above for link in arm if tree.moves(link) for above in tree.path_to(link)[:-1]}
    last = {link for link in arm if tree.moves(link)} - inner
    return [link for link in arm if _last_moving(tree, link) in last]


def _last_moving(tree: Tree, link: str) -> str | None:
    return next(filter(tree.moves, reversed(tree.path_to(link))), None)


def _choose(problem: str, links: list[str]) -> DescriptionError:
    return DescriptionError(
        f"{problem} Links at the end of the arm: {', '.join(links) or 'none'}.\n"
        "Choose one with --tool-link."
    )
