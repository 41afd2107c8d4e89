"""A URDF's links and joints, checked to form one tree."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_assets.description import Array
from pg_arm_assets.urdf.xml import Element

MAX_LINKS = 500
MAX_SHAPES = 2000
MAX_LENGTH = 100.0  # m
VERSIONS = ("1.0", "1.1", "1.2")
FREE_TYPES = ("floating", "planar")
JOINT_TYPES = ("revolute", "continuous", "prismatic", "fixed")


@dataclass(frozen=True)
class Tree:
    """Links by name, parents before children, and the joint above each link but the root."""

    robot: Element
    links: dict[str, Element]
    joint_above: dict[str, Element]
    paths: dict[str, list[str]]

    @property
    def root(self) -> str:
        return next(iter(self.links))

    def parent(self, link: str) -> str:
        return self.joint_above[link].required("parent").text("link")

    def path_to(self, link: str) -> list[str]:
        """The links from just below the root down to `link`."""
        return self.paths[link]

    def moves(self, link: str) -> bool:
        return link != self.root and self.joint_above[link].text("type") != "fixed"

    def last_moving(self, link: str) -> str | None:
        """The first link of the rigid body that `link` is part of; None for the base's."""
        return next(filter(self.moves, reversed(self.path_to(link))), None)


def read_tree(robot: Element, fixed: Container[str] = ()) -> Tree:
    """A floating or planar joint is taken only if it is named in `fixed`, and stands still."""
    if robot.tag != "robot":
        raise robot.error("is not <robot>, so this is not a URDF")
    if (version := robot.attributes.get("version", "").strip()) not in ("", "1", *VERSIONS):
        raise robot.error(f"is of URDF version {version}; {', '.join(VERSIONS)} are supported")
    links = _by_name(robot, "link")
    if not 0 < len(links) <= MAX_LINKS:
        raise robot.error(f"has {len(links)} links; between 1 and {MAX_LINKS} are supported")
    shapes = sum(len(link.all("collision") + link.all("visual")) for link in links.values())
    if shapes > MAX_SHAPES:
        raise robot.error(f"has {shapes} shapes; the limit is {MAX_SHAPES}")

    joint_above: dict[str, Element] = {}
    children: dict[str, list[str]] = {name: [] for name in links}
    for joint in _by_name(robot, "joint").values():
        if joint.text("type") in FREE_TYPES and joint.text("name") in fixed:
            joint.attributes["type"] = "fixed"
        parent, child = _checked_ends(joint, links)
        if child in joint_above:
            other = joint_above[child].text("name")
            raise joint.error(f"gives link '{child}' a second parent, after joint '{other}'")
        joint_above[child] = joint
        children[parent].append(child)

    order = [name for name in links if name not in joint_above]
    if len(order) > 1:
        raise links[order[1]].error(f"is a second root: no joint connects it to '{order[0]}'")
    paths: dict[str, list[str]] = {name: [] for name in order}
    for name in order:
        order.extend(children[name])
        paths |= {child: [*paths[name], child] for child in children[name]}
    for name in sorted(links.keys() - set(order)):
        raise joint_above[name].error("is in or below a cycle of joints")
    return Tree(robot, {name: links[name] for name in order}, joint_above, paths)


def origin_of(element: Element) -> Array:
    """The frame in an element's <origin>, (4, 4)."""
    origin = element.optional("origin")
    frame = np.eye(4)
    frame[:3, :3] = _rotation(origin).as_matrix()
    frame[:3, 3] = origin.numbers("xyz", 3, "0 0 0")
    if np.abs(frame[:3, 3]).max() > MAX_LENGTH:
        raise origin.error(f"is over {MAX_LENGTH:g} m away; URDF lengths are in metres")
    return frame


def _rotation(origin: Element) -> Rotation:
    if "quat_xyzw" not in origin.attributes:
        return Rotation.from_euler("xyz", origin.numbers("rpy", 3, "0 0 0"))
    if "rpy" in origin.attributes:
        raise origin.error("has both rpy and quat_xyzw")
    if np.linalg.norm(quaternion := origin.numbers("quat_xyzw", 4)) < 1e-6:
        raise origin.error("has a quaternion of zeros")
    return Rotation.from_quat(quaternion)


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    named: dict[str, Element] = {}
    for element in robot.all(tag):
        if named.setdefault(element.text("name"), element) is not element:
            raise element.error("is defined twice")
    return named


def _checked_ends(joint: Element, links: dict[str, Element]) -> tuple[str, str]:
    if joint.text("type") not in JOINT_TYPES:
        hint = ". Lock it with 0 0 in cell.joint_limits" * (joint.text("type") in FREE_TYPES)
        raise joint.error(
            f"is {joint.text('type')}; supported types: {', '.join(JOINT_TYPES)}{hint}"
        )
    parent, child = (joint.required(end).text("link") for end in ("parent", "child"))
    for name in (parent, child):
        if name not in links:
            raise joint.error(f"names link '{name}', which is not defined")
    if parent == child:
        raise joint.error(f"joins link '{child}' to itself")
    return parent, child
