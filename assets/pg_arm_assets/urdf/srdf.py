"""Reading an SRDF: a planning group's chain, the pairs that need no check, and named poses."""

from dataclasses import dataclass

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.urdf.joints import leader_name
from pg_arm_assets.urdf.tree import Tree
from pg_arm_assets.urdf.xml import Element


@dataclass(frozen=True)
class Srdf:
    """What an SRDF says of one group.

    Attributes:
        links: The links that the group's joints move, from its base to its tip.
        disabled_pairs: Links that need no collision check.
        named_poses: Joint positions by name, for each of the group's states.
    """

    group: str
    links: list[str]
    disabled_pairs: set[frozenset[str]]
    named_poses: dict[str, dict[str, float]]


def read_srdf(robot: Element, tree: Tree, group: str | None, tool_link: str | None) -> Srdf:
    """Without `group`, the one group that is an arm, and leads to `tool_link` if that is given."""
    groups = {element.text("name"): element for element in robot.all("group")}
    if robot.tag != "robot" or not groups:
        raise robot.error("has no <group>, so this is not an SRDF")
    if group is None:
        group = _only_arm(robot, groups, tree, tool_link)
    elif group not in groups:
        raise robot.error(f"has no group '{group}'. Its groups: {', '.join(groups)}")
    if not (links := _chain(_members(groups[group], groups, tree), tree)):
        raise groups[group].error(f"'{group}' is not one chain of this description's joints")

    def pairs(tag: str) -> set[frozenset[str]]:
        return {frozenset((x.text("link1"), x.text("link2"))) for x in robot.all(tag)}

    unchecked = [element.text("link") for element in robot.all("disable_default_collisions")]
    disabled = {frozenset((link, other)) for link in unchecked for other in tree.links}
    disabled = (disabled - pairs("enable_collisions")) | pairs("disable_collisions")
    names = {tree.joint_above[link].text("name") for link in links}
    poses: dict[str, dict[str, float]] = {}
    # Where two groups have a state of one name, this group's comes last and counts.
    for state in sorted(robot.all("group_state"), key=lambda x: x.text("group") == group):
        if joints := [joint for joint in state.all("joint") if joint.text("name") in names]:
            poses[state.text("name")] = {x.text("name"): x.number("value") for x in joints}
    return Srdf(group, links, disabled, poses)


def _only_arm(robot: Element, groups: dict[str, Element], tree: Tree, tool: str | None) -> str:
    hands = {element.text("group") for element in robot.all("end_effector")}
    chains = {name: _chain(_members(group, groups, tree), tree) for name, group in groups.items()}
    arms = {name: list(filter(tree.moves, links)) for name, links in chains.items() if links}
    if tool in tree.links:
        arms = {name: links for name, links in arms.items() if links[-1] in tree.path_to(tool)}
    # An end effector's group may be the arm itself, or a gripper that is not declared as one.
    arms = {name: links for name, links in arms.items() if name not in hands} or arms
    arms = {name: links for name, links in arms.items() if len(links) > 1} or arms
    if len({tuple(links) for links in arms.values()}) != 1:
        raise DescriptionError(
            f"{robot.place}: {'several groups are arms' if arms else 'no group is an arm'}. "
            f"Choose one of {', '.join(arms or groups)} with --srdf-group."
        )
    return next(iter(arms))


def _members(group: Element, groups: dict[str, Element], tree: Tree) -> set[str]:
    """The group's links that the description has. A virtual joint, for one, is not there."""
    child_of = {joint.text("name"): link for link, joint in tree.joint_above.items()}
    links: set[str] = set()
    names = [group.text("name")]
    for element in (groups[name] for name in names if name in groups):
        names += [x.text("name") for x in element.all("group") if x.text("name") not in names]
        links |= {x.text("name") for x in element.all("link")}
        links |= {child_of.get(x.text("name"), "") for x in element.all("joint")}
        for chain in element.all("chain"):
            base, tip = (tree.paths.get(chain.text(end)) for end in ("base_link", "tip_link"))
            links |= set(tip) - set(base) if base is not None and tip else set()
    return links & tree.joint_above.keys()


def _chain(members: set[str], tree: Tree) -> list[str]:
    """`members` on the way to the deepest of them; none if the way misses a joint of theirs."""
    tip = max(sorted(members), key=lambda link: len(tree.path_to(link)), default=tree.root)
    path = [link for link in tree.path_to(tip) if link in members]
    free = {x for x in members if tree.moves(x) and not leader_name(tree.joint_above[x])}
    return path if free <= set(path) and any(map(tree.moves, path)) else []
