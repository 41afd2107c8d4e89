"""From a preset's name or a file to a checked tree of links, each placed on the arm's chain."""

from dataclasses import dataclass
from pathlib import Path

from pg_arm_assets.description import Range
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.presets import PRESETS
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_assets.urdf.joints import read_joints
from pg_arm_assets.urdf.layout import Layout, lay_out
from pg_arm_assets.urdf.locate import Locator
from pg_arm_assets.urdf.moveit_limits import with_moveit_limits
from pg_arm_assets.urdf.tool_link import checked_tool_link, find_tool_link
from pg_arm_assets.urdf.tree import Tree, read_tree
from pg_arm_assets.urdf.xml import parse, read_bytes
from pg_arm_assets.xacro.expand import expand, is_xacro


@dataclass(frozen=True)
class Source:
    """An opened description.

    Attributes:
        locators: For each link, what finds the meshes of the file that it comes from.
        given_ranges: The ranges and locks that the user gave, by joint name.
    """

    tree: Tree
    locators: dict[str, Locator]
    tool_link: str
    layout: Layout
    given_ranges: dict[str, Range]
    notes: list[str]


def open_source(settings: RobotSettings, fallback_tool_link: str | None = None) -> Source:
    """Open a preset, a URDF or a xacro file.

    Args:
        fallback_tool_link: The tool, if the settings name none and the file has such a link.
    """
    robot, tool_link, xacro_args = settings.robot, settings.tool_link, settings.xacro_args
    if robot in PRESETS:
        path, usual_tool_link, limits = PRESETS[robot]
    elif (path := Path(robot).expanduser()).exists():
        usual_tool_link, limits = "", None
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
    notes = [] if tool_link else [f"The tool is link '{tool}'. Set another with --tool-link."]
    joints = read_joints(tree)
    given = {n: (float(low), float(high)) for n, (low, high) in settings.cell.joint_limits.items()}
    if limits:
        joints = with_moveit_limits(joints, limits, notes)
    layout = lay_out(tree, joints, tool, given)
    return Source(tree, dict.fromkeys(tree.links, locator), tool, layout, given, notes)
