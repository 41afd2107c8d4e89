"""Small descriptions for the tests."""

import numpy as np
import trimesh

from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_assets.urdf.resolve import resolve
from pg_arm_assets.urdf.source import open_source

BOX = '<box size="0.04 0.04 0.2"/>'
LIMIT = '<limit lower="-2" upper="2" effort="40" velocity="2"/>'
INERTIAL = (
    '<inertial><origin xyz="0 0 0.1"/><mass value="0.5"/>'
    '<inertia ixx="0.002" iyy="0.002" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>'
)


def link(name, shape=BOX, inertial=INERTIAL, extra=""):
    collision = f'<collision><origin xyz="0 0 0.1"/><geometry>{shape}</geometry></collision>'
    return f'<link name="{name}">{inertial}{collision if shape else ""}{extra}</link>\n'


def frame(name, parent, xyz="0 0 0.2", rpy="0 0 0"):
    return link(name, "", "") + joint(f"{name}_mount", parent, name, "fixed", xyz=xyz, rpy=rpy)


def joint(
    name, parent, child, kind="revolute", axis="0 1 0", xyz="0 0 0.2", rpy="0 0 0", limit=LIMIT
):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>\n'
        f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>{limit}</joint>\n'
    )


def robot(*parts):
    return f'<?xml version="1.0"?>\n<robot name="test">\n{"".join(parts)}</robot>\n'


def arm(*extra, fore=None, tool=True):
    """Three joints: waist, shoulder and elbow. `fore` replaces the last link."""
    return robot(
        link("base"),
        link("turret"),
        link("upper"),
        fore or link("fore"),
        joint("waist", "base", "turret", axis="0 0 1"),
        joint("shoulder", "turret", "upper"),
        joint("elbow", "upper", "fore"),
        frame("tool0", "fore") if tool else "",
        *extra,
    )


def meshed(uri, scale="1 1 1"):
    return arm(fore=link("fore", f'<mesh filename="{uri}" scale="{scale}"/>'))


def box_mesh(kind="stl", scale=1.0):
    data = trimesh.creation.box(scale * np.array([0.04, 0.04, 0.2])).export(file_type=kind)
    return data.encode() if isinstance(data, str) else data


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def describe(path, content=None, **settings):
    if content is not None:
        save(path, content)
    return resolve(open_source(RobotSettings(robot=path, **settings)))


def shape_of(description):
    """Everything that matters of an arm, in a form that compares."""
    joints = [
        (j.name, j.slides, j.lower, j.upper, j.origin.round(9).tolist(), j.axis.tolist())
        for j in description.joints
    ]
    bounds = [
        [np.percentile(hull, [0, 100], axis=0).round(5).tolist() for hull in segment.hulls]
        for segment in description.segments
    ]
    masses = [round(segment.inertia.mass, 6) for segment in description.segments]
    return joints, bounds, masses, description.tool.round(9).tolist()
