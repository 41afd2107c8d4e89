"""Which joints of a tree are a gripper's, by their names and by their size."""

import re
from collections import defaultdict

import numpy as np

from pg_arm_assets.urdf.joints import leader_name
from pg_arm_assets.urdf.tree import Tree, origin_of

GRIPPER_JOINT = re.compile(r"grip|finger|jaw|knuckle|claw|thumb", re.IGNORECASE)
GRIPPER_LINK = re.compile(r"finger|jaw|knuckle|thumb", re.IGNORECASE)
MAX_FINGER = 0.35  # of the length of the arm that carries it
MIN_ARM_JOINTS = 3  # before joints that are taken for fingers by their size alone


def finger_roots(tree: Tree, tools: list[str]) -> set[str]:
    """The links that a gripper's joints move. `tools` are the links that are named as one."""
    moved = list(filter(tree.moves, tree.links))
    link_of = {tree.joint_above[link].text("name"): link for link in moved}
    leader = {link: link_of.get(leader_name(tree.joint_above[link]) or "") for link in moved}
    fingers = {
        link
        for name, link in link_of.items()
        if GRIPPER_JOINT.search(name) or GRIPPER_LINK.search(link)
    }
    # What mimics an arm's joint above it is part of the arm's linkage, whatever its name.
    linkage = {x for x in moved if leader[x] in tree.path_to(x) and leader[x] not in fingers}
    fingers -= linkage
    branches = defaultdict(list)
    for link in moved:
        if link not in linkage:
            branches[tree.last_moving(tree.parent(link))].append(link)
    lengths = lengths_from_root(tree)
    for hand, roots in branches.items():
        with_tool = [root for root in roots if any(root in tree.path_to(tool) for tool in tools)]
        on_flange = any(tree.last_moving(tool) == hand for tool in tools) and not with_tool
        several = len(roots) > 1 and len(with_tool) != 1
        on_arm = hand and sum(map(tree.moves, tree.path_to(hand))) >= MIN_ARM_JOINTS
        if on_arm and (several or on_flange) and all(_is_short(tree, x, lengths) for x in roots):
            fingers.update(roots)
    return fingers | {link for link in leader if leader[link] in fingers}


def lengths_from_root(tree: Tree) -> dict[str, float]:
    """The way to each link, from joint to joint [m]."""
    lengths = {tree.root: 0.0}
    for link in list(tree.links)[1:]:
        step = np.linalg.norm(origin_of(tree.joint_above[link])[:3, 3])
        lengths[link] = lengths[tree.parent(link)] + float(step)
    return lengths


def _is_short(tree: Tree, root: str, lengths: dict[str, float]) -> bool:
    def end(link: str) -> float:
        """A link ends about twice as far out as its centre of mass."""
        centre = origin_of(tree.links[link].optional("inertial"))[:3, 3]
        return lengths[link] + 2 * float(np.linalg.norm(centre))

    farthest = max(end(link) for link in tree.links if root in tree.path_to(link))
    return farthest - lengths[root] < MAX_FINGER * lengths[root]
