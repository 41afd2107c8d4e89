"""Writing an arm in its cell as a MuJoCo model."""

import xml.etree.ElementTree as ET

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_assets.description import Segment
from pg_arm_assets.urdf.writer import principal_frame, words
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION, Kind
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.model.workcell import GRAVITY
from pg_arm_envs.settings import MAX_SHAPES
from pg_arm_envs.sim.scene import half_sizes

LONGEST_STEP = 0.0021  # s
ROTOR_INERTIA = 0.002  # for each unit of a motor's effort
MEETS_PARTS, MEETS_BOXES = 1, 2  # bits of a geom's contype: the workcell's parts, and loose boxes
# A linkage is as stiff as MuJoCo allows: its time constant is two steps.
RIGID = {"solref": words([2 * LONGEST_STEP, 1]), "solimp": "0.9999 0.9999 0.001"}


def write_mjcf(arm: Arm) -> str:
    """Moving joint `i` is `joint{i}`, and the workcell's part `i` is the body `part{i}`.

    The geoms of the body `scene`, and the geom `carried`, wait for `MujocoScene` to shape them.
    """
    root = ET.Element("mujoco")
    ET.SubElement(root, "compiler", angle="radian", boundmass="1e-4", boundinertia="1e-8")
    option = ET.SubElement(root, "option", integrator="implicitfast")
    option.set("gravity", words(-GRAVITY * arm.rig.up))
    ET.SubElement(option, "flag", midphase="disable")  # Its bounds would miss a resized shape.
    ET.SubElement(root, "size", memory="2M")
    assets, world, motors, equality, contact = (
        ET.SubElement(root, tag)
        for tag in ("asset", "worldbody", "actuator", "equality", "contact")
    )
    joints, segments = arm.description.moving_joints, arm.description.segments
    names = {joint.name: f"joint{index}" for index, joint in enumerate(joints)}
    efforts = dict(zip(arm.description.joint_names, arm.limits.effort, strict=True))
    bodies = [_body(world, assets, 0, segments[0], np.eye(4))]
    for part, joint in enumerate(joints, 1):
        bodies.append(_body(bodies[joint.parent], assets, part, segments[part], joint.origin))
        effort, name = efforts.get(joint.name, 0.0), names[joint.name]
        ET.SubElement(
            bodies[part],
            "joint",
            name=name,
            type="slide" if joint.prismatic else "hinge",
            axis=words(joint.axis),
            range=words([joint.lower, joint.upper]),
            damping=words([joint.damping]),
            armature=words([ROTOR_INERTIA * effort]),
        )
        if mimic := joint.mimic:
            ends = {"joint1": name, "joint2": names[mimic.leader]}
            line = words([mimic.offset, mimic.multiplier, 0, 0, 0])
            ET.SubElement(equality, "joint", ends | RIGID, polycoef=line)
        else:
            ET.SubElement(motors, "position", joint=name, forcerange=words([-effort, effort]))
    for part, obstacle in enumerate(arm.rig.obstacles, len(arm.description.segments)):
        row, (kind, size) = obstacle.row, mujoco_geometry(obstacle.row)
        place = {"pos": words(row[CENTRE]), "quat": words(np.roll(row[QUATERNION], 1))}
        holder = ET.SubElement(world, "body", place, name=f"part{part}")
        ET.SubElement(holder, "geom", type=kind, size=words(size))
    scene, blank = ET.SubElement(world, "body", name="scene"), {"size": "1", "conaffinity": "0"}
    for _ in range(MAX_SHAPES):  # A compiled model cannot grow.
        ET.SubElement(scene, "geom", blank, contype=str(MEETS_PARTS | MEETS_BOXES))
    ET.SubElement(bodies[arm.description.tool_segment], "geom", blank, name="carried", contype="0")
    on_base = [(0, part) for part, joint in enumerate(joints, 1) if not joint.parent]
    for first, second in sorted({*on_base, *arm.ignored_pairs}):
        ET.SubElement(contact, "exclude", body1=f"part{first}", body2=f"part{second}")
    return ET.tostring(root, "unicode")


def mujoco_geometry(row: Array) -> tuple[str, Array]:
    """A geom's type and size for a row of shapes."""
    kind = Kind(int(row[KIND]))
    measured = {Kind.BOX: [0, 1, 2], Kind.CYLINDER: [0, 2], Kind.SPHERE: [0]}[kind]
    return kind.name.lower(), half_sizes(row)[measured]


def _body(
    parent: ET.Element, assets: ET.Element, part: int, segment: Segment, origin: Array
) -> ET.Element:
    body = ET.SubElement(parent, "body", _placed(origin), name=f"part{part}")
    frame, moments = principal_frame(segment.inertia)
    mass = words([segment.inertia.mass])
    moments = np.maximum(moments, 0) + 1e-6 * moments.max()  # MuJoCo refuses a perfect plate.
    ET.SubElement(body, "inertial", _placed(frame), mass=mass, diaginertia=words(moments))
    for number, hull in enumerate(segment.hulls):
        name = f"hull{part}_{number}"
        ET.SubElement(assets, "mesh", name=name, vertex=words(hull.ravel()), inertia="shell")
        ET.SubElement(body, "geom", type="mesh", mesh=name)
    return body


def _placed(frame: Array) -> dict[str, str]:
    quaternion = Rotation.from_matrix(frame[:3, :3]).as_quat(scalar_first=True)
    return {"pos": words(frame[:3, 3]), "quat": words(quaternion)}
