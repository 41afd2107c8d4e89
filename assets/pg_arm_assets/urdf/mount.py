"""Mounting a gripper from a second description on an arm."""

from collections.abc import Container
from dataclasses import replace

from pg_arm_assets.cell import Cell
from pg_arm_assets.urdf.tree import Tree, read_tree
from pg_arm_assets.urdf.writer import words
from pg_arm_assets.urdf.xml import Element

PREFIX = "gripper/"  # for the gripper's names that the arm has too, such as base_link
MOUNT_JOINT = f"{PREFIX}mount"


def mounted(arm: Tree, gripper: Tree, link: str, cell: Cell) -> Tree:
    """One tree, with the gripper's root fixed to `link` at the cell's pose for it."""
    taken_joints = {joint.text("name") for joint in arm.joint_above.values()}

    def rename(element: Element, attribute: str, taken: Container[str]) -> None:
        if (name := element.text(attribute)) in taken:
            element.attributes[attribute] = PREFIX + name

    for element in gripper.links.values():
        rename(element, "name", arm.links)
    for joint in gripper.joint_above.values():
        rename(joint, "name", taken_joints)
        for end in joint.all("parent") + joint.all("child"):
            rename(end, "link", arm.links)
        for mimic in joint.all("mimic"):
            rename(mimic, "joint", taken_joints)

    place = "the cell's gripper"
    mount = Element("joint", {"name": MOUNT_JOINT, "type": "fixed"}, place, arm.robot)
    parts = {
        "parent": {"link": link},
        "child": {"link": gripper.links[gripper.root].text("name")},
        "origin": {"xyz": words(cell.gripper_xyz), "rpy": words(cell.gripper_rpy)},
    }
    mount.children = [Element(tag, attributes, place, mount) for tag, attributes in parts.items()]
    children = [*arm.robot.children, mount, *gripper.robot.children]
    return read_tree(replace(arm.robot, children=children))
