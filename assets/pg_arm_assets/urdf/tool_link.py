"""Which link is the tool."""

import re

import numpy as np

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.urdf.fingers import finger_roots, lengths_from_root
from pg_arm_assets.urdf.joints import leader_name
from pg_arm_assets.urdf.tree import Tree, origin_of

SENSOR_LINK = re.compile(r"camera|optical|sensor|(?<![a-z])(ft|imu|tag)(?![a-z])", re.IGNORECASE)
# Conventional names, from the point that does the work back to the flange.
TOOL_NAMES = (
    r"(?<![a-z])tcp(?![a-z])|grasp(ing)?_?(target|frame|point|cent(er|re))",
    r"(?<![a-z])tool",
    r"end_?effector|(?<![a-z])eef?(?![a-z])",
    r"flange",
)
# A tip may be a finger's as well, so it counts only among the links at the arm's end.
END_NAMES = (*TOOL_NAMES[:3], r"(?<![a-z])tip(?![a-z])", TOOL_NAMES[3])


def checked_tool_link(tree: Tree, name: str, source: str, flag: str = "--tool-link") -> str:
    if name not in tree.links:
        problem = f"{source} has no link '{name}'." if name else "The gripper needs a link."
        raise _choose(problem, _candidates(tree), flag)
    if not tree.last_moving(name):
        raise _choose(f"No joint of {source} moves link '{name}'.", _candidates(tree), flag)
    return name


def find_tool_link(tree: Tree, source: str) -> str:
    """The link that a maker means as the tool; an error if several are as likely."""
    ends, tools = _end_links(tree), _named(tree, list(tree.links))
    if not ends:
        raise DescriptionError(f"{source} has no moving joint outside a gripper. Try --tool-link.")
    # A head or a wheel is an end too, but only an arm has a tool.
    arms = {tree.last_moving(link) for link in [x for x in ends if x in tools] or ends}
    if len(arms) > 1:
        raise _choose(f"{source} branches into several arms.", _candidates(tree))
    (last,) = arms
    ends = [link for link in ends if tree.last_moving(link) == last]
    if set(tools).isdisjoint(ends) and any(last in tree.path_to(tool) for tool in tools):
        raise _choose(
            f"{source} has a tool beyond a joint that may be a finger.", _candidates(tree)
        )
    tips = _best(tree, ends)
    if len(tips) > 1:
        others = [tool for tool in tools if tool not in tips]
        raise _choose(f"{source} has several links that could be the tool.", tips + others)
    return _unaliased(tree, tips[0])


def gripper_tool_link(tree: Tree, mount_joint: str) -> str | None:
    """The link of a mounted gripper that is named as its tool point, if there is just one."""
    root = next(x for x, joint in tree.joint_above.items() if joint.text("name") == mount_joint)
    own = [link for link in tree.links if root in tree.path_to(link)]
    best = _best(tree, _named(tree, [x for x in own if tree.last_moving(x) not in own]))
    return best[0] if len(best) == 1 else None


def _named(tree: Tree, links: list[str]) -> list[str]:
    named = (link for link in links if re.search("|".join(TOOL_NAMES), link, re.IGNORECASE))
    return [link for link in named if tree.last_moving(link) and not SENSOR_LINK.search(link)]


def _best(tree: Tree, links: list[str]) -> list[str]:
    """Those with the most telling name, and of these the outermost."""
    usable = [link for link in links if not SENSOR_LINK.search(link)] or links
    inner = {above for link in usable for above in tree.path_to(link)[:-1]}
    by_name = ([x for x in usable if re.search(name, x, re.IGNORECASE)] for name in END_NAMES)
    named = next(filter(None, by_name), usable)
    return [link for link in named if link not in inner] or named


def _unaliased(tree: Tree, link: str) -> str:
    """A frame that only repeats the end effector's frame above it stands for that one."""
    parent = tree.parent(link)
    repeats = not tree.moves(link) and np.array_equal(origin_of(tree.joint_above[link]), np.eye(4))
    return parent if repeats and re.search("end_?effector", parent, re.IGNORECASE) else link


def _end_links(tree: Tree) -> list[str]:
    """The links that are fixed to the last joint of an arm, its gripper and its linkages aside."""
    tools = _named(tree, list(tree.links))
    fingers = finger_roots(tree, tools)
    arm = [link for link in tree.links if fingers.isdisjoint(tree.path_to(link))]
    inner = {above for link in arm if tree.moves(link) for above in tree.path_to(link)[:-1]}
    last = {link for link in arm if tree.moves(link)} - inner
    ends = [link for link in arm if tree.last_moving(link) in last]

    mimics = {x.text("name"): leader_name(x) for x in tree.joint_above.values() if leader_name(x)}
    coupled = {*mimics, *mimics.values()}
    rods = {link for link in last if tree.joint_above[link].text("name") in coupled}
    farthest = max(ends, key=lengths_from_root(tree).__getitem__, default=tree.root)
    rods -= set(map(tree.last_moving, (farthest, *tools)))
    return [link for link in ends if tree.last_moving(link) not in rods]


def _candidates(tree: Tree) -> list[str]:
    return list(dict.fromkeys(_end_links(tree) + _named(tree, list(tree.links))))


def _choose(problem: str, links: list[str], flag: str = "--tool-link") -> DescriptionError:
    return DescriptionError(
        f"{problem} Links at the end of the arm: {', '.join(links) or 'none'}.\n"
        f"Choose one with {flag}."
    )
