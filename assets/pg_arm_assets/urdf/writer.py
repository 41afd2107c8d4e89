"""Writing a description as a plain URDF that PyBullet loads as it is meant."""

import xml.etree.ElementTree as ET
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_assets.description import Array, Description, Inertia, Joint, Segment, VisualMesh
from pg_arm_assets.geometry.hulls import hull_faces


def write_urdf(
    description: Description,
    folder: Path,
    looks: Sequence[VisualMesh] = (),
    moving_fingers: bool = False,
) -> Path:
    """Write one link a segment, and its meshes. Moving joint `i` is `joint{i}`, and moves
    `link{i + 1}`.

    Args:
        moving_fingers: Write the gripper's joints after the arm's, and its fingers as links of
            their own, in place of the shape that they sweep.
    """
    description = description.with_moving_fingers() if moving_fingers else description
    robot = ET.Element("robot", name="arm")
    links = [_link(robot, i, segment, folder) for i, segment in enumerate(description.segments)]
    names = [joint.name for joint in description.moving_joints]
    for joint in description.moving_joints:
        _joint(robot, joint, names)
    for index, surface in enumerate(looks):
        visual = ET.SubElement(links[surface.segment], "visual")
        _mesh(visual, folder / f"look{index}.obj", surface.vertices, surface.faces)
        material = ET.SubElement(visual, "material", name=f"look{index}")
        ET.SubElement(material, "color", rgba=words(surface.colour))
    ET.indent(robot)  # PyBullet corrupts long lines.
    path = folder / "arm.urdf"
    ET.ElementTree(robot).write(path)
    return path


def principal_frame(inertia: Inertia) -> tuple[Array, Array]:
    """The frame (4, 4) in which an inertia is diagonal, and that diagonal."""
    moments, axes = np.linalg.eigh(inertia.tensor)
    frame = np.eye(4)
    frame[:3, :3], frame[:3, 3] = axes * np.sign(np.linalg.det(axes)), inertia.centre
    return frame, moments


def _link(robot: ET.Element, index: int, segment: Segment, folder: Path) -> ET.Element:
    link = ET.SubElement(robot, "link", name=f"link{index}")
    inertial = ET.SubElement(link, "inertial")
    # PyBullet's own diagonalisation is coarse, so hand it the principal axes.
    frame, moments = principal_frame(segment.inertia)
    _origin(inertial, frame)
    ET.SubElement(inertial, "mass", value=words([segment.inertia.mass]))
    diagonal = dict(zip(("ixx", "iyy", "izz"), words(moments).split(), strict=True))
    ET.SubElement(inertial, "inertia", diagonal, ixy="0", ixz="0", iyz="0")
    for number, hull in enumerate(segment.hulls):
        path = folder / f"hull{index}_{number}.obj"
        _mesh(ET.SubElement(link, "collision"), path, hull, hull_faces(hull))
    return link


def _joint(robot: ET.Element, joint: Joint, names: list[str]) -> None:
    index, kind = names.index(joint.name), "prismatic" if joint.prismatic else "revolute"
    element = ET.SubElement(robot, "joint", name=f"joint{index}", type=kind)
    ET.SubElement(element, "parent", link=f"link{joint.parent}")
    ET.SubElement(element, "child", link=f"link{index + 1}")
    _origin(element, joint.origin)
    ET.SubElement(element, "axis", xyz=words(joint.axis))
    limits = {key: words([getattr(joint, key)]) for key in ("lower", "upper", "effort", "velocity")}
    ET.SubElement(element, "limit", limits)
    ET.SubElement(element, "dynamics", damping=words([joint.damping]))
    if mimic := joint.mimic:
        factors = {"multiplier": words([mimic.multiplier]), "offset": words([mimic.offset])}
        ET.SubElement(element, "mimic", factors, joint=f"joint{names.index(mimic.leader)}")


def _origin(parent: ET.Element, frame: Array) -> None:
    angles = Rotation.from_matrix(frame[:3, :3]).as_euler("xyz", suppress_warnings=True)
    ET.SubElement(parent, "origin", xyz=words(frame[:3, 3]), rpy=words(angles))


def _mesh(parent: ET.Element, path: Path, vertices: Array, faces: Array) -> None:
    with path.open("w") as file:
        np.savetxt(file, vertices, "v %.6f %.6f %.6f")
        np.savetxt(file, faces + 1, "f %d %d %d")
    ET.SubElement(ET.SubElement(parent, "geometry"), "mesh", filename=path.name)


def words(values: Iterable[float]) -> str:
    return " ".join(repr(float(value)) for value in values)
