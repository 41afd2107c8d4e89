"""From a preset's name or a file to a checked tree of links, each placed on the arm."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pg_arm_assets.description import Joint, Range
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.presets import PRESETS, Preset
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_assets.urdf.document import read_document
from pg_arm_assets.urdf.joints import read_joints
from pg_arm_assets.urdf.layout import Layout, lay_out
from pg_arm_assets.urdf.locate import Locator
from pg_arm_assets.urdf.mount import MOUNT_JOINT, mounted
from pg_arm_assets.urdf.moveit_limits import with_moveit_limits
from pg_arm_assets.urdf.ranges import resting_position
from pg_arm_assets.urdf.srdf import Srdf, read_srdf
from pg_arm_assets.urdf.tool_link import checked_tool_link, find_tool_link, gripper_tool_link
from pg_arm_assets.urdf.tree import Tree, read_tree
from pg_arm_assets.urdf.xml import Element


@dataclass(frozen=True)
class Source:
    """An opened description.

    Attributes:
        locators: For each link, what finds the meshes of the file that it comes from.
        given_ranges: The ranges and locks that the user gave, by joint name.
        mount_link: The link that carries a gripper from another file.
    """

    tree: Tree
    locators: dict[str, Locator]
    tool_link: str
    layout: Layout
    given_ranges: dict[str, Range]
    mount_link: str | None
    srdf: Srdf | None
    notes: list[str]

    def shapes(self, tag: str, stand_in: str) -> dict[str, list[Element]]:
        """Each link's `tag` elements, or its `stand_in` ones if no link of its file has any."""
        links = self.tree.links
        files = {self.locators[name] for name, link in links.items() if link.all(tag)}
        return {n: x.all(tag if self.locators[n] in files else stand_in) for n, x in links.items()}


def open_source(
    settings: RobotSettings,
    fallback_tool_links: Sequence[str | None] = (),
    fallback_ranges: dict[str, Range] | None = None,
) -> Source:
    """Open a preset, a URDF or a xacro file, with the other files that the settings name.

    Args:
        fallback_tool_links: If the settings name no tool, the first of these that the file has.
        fallback_ranges: Like the cell's joint limits, for those joints that the file has.
    """
    preset, cell, notes = _preset_or_file(settings.robot), settings.cell, []
    name, folders = settings.preset or str(preset.file), _folders(settings.package_path)
    locator = Locator(preset.file, folders)
    robot = read_document(locator, settings.xacro_args)
    present = {joint.text("name") for joint in robot.all("joint")}
    given = {joint: ends for joint, ends in (fallback_ranges or {}).items() if joint in present}
    given |= {joint: (float(low), float(high)) for joint, (low, high) in cell.joint_limits.items()}
    tree = read_tree(robot, fixed={joint for joint, ends in given.items() if ends == (0, 0)})
    locators = dict.fromkeys(tree.links, locator)

    srdf = None
    if settings.srdf:
        document = read_document(Locator(_path(settings.srdf), folders), settings.srdf_xacro_args)
        srdf = read_srdf(document, tree, settings.srdf_group, settings.tool_link)
        notes.append(f"The joints are those of the SRDF's group '{srdf.group}'.")
    fallback = next((link for link in fallback_tool_links if link in tree.links), None)
    tool = settings.tool_link or fallback or (srdf.links[-1] if srdf else preset.tool_link)

    if cell.gripper:
        mount_link = checked_tool_link(tree, cell.gripper_link or "", name, "--cell.gripper-link")
        locator = Locator(_path(cell.gripper), folders)
        gripper = read_tree(read_document(locator, cell.gripper_xacro_args))
        tree = mounted(tree, gripper, mount_link, cell)
        locators = dict.fromkeys(tree.links, locator) | locators
        tool = settings.tool_link or gripper_tool_link(tree, MOUNT_JOINT) or tool or mount_link
        notes.append(f"The gripper {locator.file.name} is mounted on link '{mount_link}'.")
    tool = checked_tool_link(tree, tool or find_tool_link(tree, name), name)
    if not settings.tool_link and (cell.gripper or tool not in (fallback, preset.tool_link)):
        notes.insert(0, f"The tool is link '{tool}'. Set another with --tool-link.")

    joints = read_joints(tree)
    for limits in (preset.limits, settings.moveit_limits):
        joints = with_moveit_limits(joints, _path(limits), notes) if limits else joints
    given |= _locks(srdf, tree, joints, tool, given) if srdf else {}
    layout = lay_out(tree, joints, tool, given)
    return Source(tree, locators, tool, layout, given, cell.gripper_link, srdf, notes)


def _path(name: str | Path) -> Path:
    return Path(name).expanduser()


def _preset_or_file(robot: str) -> Preset:
    if robot not in PRESETS and not _path(robot).exists():
        raise DescriptionError(f"'{robot}' is neither a file nor a preset ({', '.join(PRESETS)}).")
    return PRESETS.get(robot) or Preset(_path(robot), tool_link="")


def _folders(package_path: tuple[str, ...]) -> list[Path]:
    folders = [_path(folder).absolute() for folder in package_path]
    for folder in folders:
        if not folder.is_dir():
            raise DescriptionError(f"The package path {folder} is not a folder.")
    return folders


def _locks(
    srdf: Srdf, tree: Tree, joints: dict[str, Joint], tool: str, given: dict[str, Range]
) -> dict[str, Range]:
    """For the joints on the way to the tool that the group leaves out, such as a torso's."""
    own = {joints[link].drive.leader for link in srdf.links if link in joints}
    outside = {joints[link].drive.leader for link in tree.path_to(tool) if link in joints} - own
    rests = {j.name: resting_position(j, given.get(j.name)) for j in joints.values()}
    return {name: (rest, rest) for name, rest in rests.items() if name in outside}
