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


def limit(lower, upper, effort=40, velocity=2):
    return f'<limit lower="{lower}" upper="{upper}" effort="{effort}" velocity="{velocity}"/>'


def mimic(leader, multiplier=1, offset=0):
    return f'<mimic joint="{leader}" multiplier="{multiplier}" offset="{offset}"/>'


def bar(name, size, centre):
    """A box whose mass comes from its shape."""
    shape = f'<origin xyz="{centre}"/><geometry><box size="{size}"/></geometry>'
    return f'<link name="{name}"><collision>{shape}</collision></link>\n'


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


def palletiser():
    """Both motors sit on the turret: a crank and a rod drive the forearm. The wrist stays level."""
    return robot(
        bar("base", "0.2 0.2 0.1", "0 0 0.05"),
        bar("turret", "0.12 0.12 0.1", "0 0 0.05"),
        bar("upper", "0.04 0.04 0.4", "0 0 0.2"),
        bar("fore", "0.5 0.04 0.04", "0.13 0 0"),
        bar("crank", "0.12 0.02 0.03", "-0.06 0 0"),
        bar("rod", "0.02 0.02 0.4", "0 0 0.2"),
        bar("wrist", "0.05 0.05 0.05", "0 0 0"),
        bar("cup", "0.08 0.04 0.04", "0 0 -0.03"),
        '<link name="pivot"/>',
        joint("pan", "base", "turret", axis="0 0 1", xyz="0 0 0.1", limit=limit(-2.8, 2.8)),
        joint("lean", "turret", "upper", xyz="0 0 0.15", limit=limit(-0.4, 1.0)),
        joint("lift", "turret", "crank", xyz="0 0.06 0.15", limit=limit(-0.3, 1.0)),
        joint("undo_lean", "upper", "pivot", xyz="0 0 0.4", limit=mimic("lean", -1)),
        joint("elbow", "pivot", "fore", xyz="0 0 0", limit=mimic("lift")),
        '<link name="rod_pivot"/>',
        joint("undo_lift", "crank", "rod_pivot", xyz="-0.12 0 0", limit=mimic("elbow", -1)),
        joint("rod_lean", "rod_pivot", "rod", xyz="0 0 0", limit=mimic("lean")),
        joint("level", "fore", "wrist", xyz="0.42 0 0", limit=mimic("lift", -1, 0.1)),
        joint("spin", "wrist", "cup", axis="0 0 1", xyz="0 0 -0.03", limit=limit(-3, 3)),
        frame("tool0", "cup", "0 0 -0.05"),
    )


def ringed_arm(folder):
    """An arm inside a fence that is part of its base, and whose hull would swallow the elbow."""
    save(folder / "ring.stl", trimesh.creation.annulus(0.3, 0.34, 0.4).export(file_type="stl"))
    ring = '<collision><origin xyz="0 0 0.25"/><geometry><mesh filename="ring.stl"/></geometry>'
    content = arm().replace(link("base"), link("base", extra=f"{ring}</collision>"))
    return save(folder / "ringed.urdf", content)


def gripper(parent):
    """One finger slides. The other swings, and its tip stays parallel."""
    return [
        bar("slider", "0.01 0.02 0.06", "0 0 0.03"),
        bar("knuckle", "0.01 0.02 0.05", "0 0 0.025"),
        bar("pad", "0.01 0.02 0.03", "0 0 0.015"),
        joint("grip", parent, "knuckle", xyz="0.01 0 0", limit=limit(0, 1.2)),
        joint("pad_joint", "knuckle", "pad", xyz="0 0 0.05", limit=mimic("grip", -1)),
        joint(
            "slide",
            parent,
            "slider",
            "prismatic",
            "1 0 0",
            "0 0 0",
            limit=mimic("grip", -0.03, -0.01),
        ),
    ]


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
        (j.name, j.prismatic, j.lower, j.upper, j.origin.round(9).tolist(), j.axis.tolist())
        for j in description.joints
    ]
    bounds = [
        [np.percentile(hull, [0, 100], axis=0).round(5).tolist() for hull in segment.hulls]
        for segment in description.segments
    ]
    masses = [round(segment.inertia.mass, 6) for segment in description.segments]
    return joints, bounds, masses, description.tool.round(9).tolist()
