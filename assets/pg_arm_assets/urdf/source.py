"""From a preset's name or a file to a checked tree of links, each placed on the arm's chain."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pg_arm_assets.description import Array
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.presets import PRESETS
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_assets.urdf.joints import held_motion
from pg_arm_assets.urdf.locate import Locator
from pg_arm_assets.urdf.tool_link import checked_tool_link, find_tool_link
from pg_arm_assets.urdf.tree import Tree, origin_of, read_tree
from pg_arm_assets.urdf.xml import parse, read_bytes
from pg_arm_assets.xacro.expand import expand, is_xacro

MAX_JOINTS = 16


class Placement(NamedTuple):
    """The segment that a link belongs to (0 is the base), and its frame there, (4, 4)."""

    segment: int
    frame: Array


@dataclass(frozen=True)
class Source:
    """An opened description.

    Attributes:
        chain: The link that each controlled joint moves, from the base to the tool.
    """

    tree: Tree
    locator: Locator
    tool_link: str
    tool_was_found: bool
    chain: list[str]
    placements: dict[str, Placement]


def open_source(settings: RobotSettings, fallback_tool_link: str | None = None) -> Source:
    """Open a preset, a URDF or a xacro file.

    Args:
        fallback_tool_link: The tool, if the settings name none and the file has such a link.
    """
    robot, tool_link, xacro_args = settings.robot, settings.tool_link, settings.xacro_args
    if robot in PRESETS:
        path, usual_tool_link = PRESETS[robot]
    elif (path := Path(robot).expanduser()).exists():
        usual_tool_link = ""
    else:
        raise DescriptionError(f"'{robot}' is neither a file nor a preset ({', '.join(PRESETS)}).")
    folders = [Path(folder).expanduser().absolute() for folder in settings.package_path]
    for folder in folders:
        if not folder.is_dir():
            raise DescriptionError(f"The package path {folder} is not a folder.")
    locator = Locator(path, folders)

    elements = parse(read_bytes(path), str(path))
    if is_xacro(elements):
        elements = parse(expand(locator, xacro_args), f"{path} (expanded)")
    elif xacro_args:
        raise DescriptionError(f"{path} uses no xacro, so it takes no xacro arguments.")
    tree = read_tree(elements[0])

    name = robot if robot in PRESETS else str(path)
    tool_link = tool_link or (
        fallback_tool_link if fallback_tool_link in tree.links else usual_tool_link
    )
    tool = checked_tool_link(tree, tool_link or find_tool_link(tree, name), name)
    chain = list(filter(tree.moves, tree.path_to(tool)))
    if len(chain) > MAX_JOINTS:
        raise DescriptionError(
            f"{path} has {len(chain)} joints in a row; the limit is {MAX_JOINTS}."
        )
    return Source(tree, locator, tool, not tool_link, chain, _placements(tree, chain))


def _placements(tree: Tree, chain: list[str]) -> dict[str, Placement]:
    placements = {tree.root: Placement(0, np.eye(4))}
    for link in list(tree.links)[1:]:
        if link in chain:
            placements[link] = Placement(chain.index(link) + 1, np.eye(4))
        else:
            joint, (segment, frame) = tree.joint_above[link], placements[tree.parent(link)]
            placements[link] = Placement(segment, frame @ origin_of(joint) @ held_motion(joint))
    return placements
