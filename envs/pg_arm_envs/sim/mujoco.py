"""Arms in MuJoCo, under torque-limited PD servos that sag. No policy is trained here."""

import copy
import math
import xml.etree.ElementTree as ET
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_assets.description import Segment
from pg_arm_assets.urdf.writer import principal_frame, words
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.model.workcell import GRAVITY
from pg_arm_envs.settings import MAX_OBSTACLES
from pg_arm_envs.sim.bullet.servos import Physics, StepInput

try:
    import mujoco
except ImportError:
    raise PgArmError('MuJoCo needs an extra: pip install ".[mujoco]"') from None

LONGEST_STEP = 0.0021  # s
ROTOR_INERTIA = 0.002  # for each unit of a motor's effort
AWAY = (0, 0, 1000)


class MujocoBackend:
    """Each servo is critically damped, and lags as PyBullet's would."""

    def __init__(self, arm: Arm, count: int) -> None:
        model = mujoco.MjModel.from_xml_string(_description(arm))
        self._models = [copy.copy(model) for _ in range(count)]
        self._states = [mujoco.MjData(model) for model in self._models]
        self._mass, self._last = model.body_mass.copy(), model.body(f"part{len(arm.home)}").id
        self._spheres = [model.geom(f"sphere{n}").id for n in range(MAX_OBSTACLES)]
        self._inertia = _largest_inertia(model, arm)

    def tick(self, physics: Physics, orders: StepInput) -> list[Array]:
        period = 1 / (physics.control_hz * physics.steps)
        steps, collided = math.ceil(period / LONGEST_STEP), np.zeros(len(self._models), bool)
        for row, (model, state) in enumerate(zip(self._models, self._states, strict=True)):
            model.opt.timestep = period / steps
            if orders.placed[row]:
                self._place(model, state, orders, row, period)
            for number, (*centre, radius) in enumerate(orders.obstacles[row]):
                state.mocap_pos[number] = centre if radius else AWAY
                sphere = self._spheres[number]
                model.geom_size[sphere, 0] = model.geom_rbound[sphere] = max(radius, 1e-3)
            for target in orders.targets[row]:
                state.ctrl[:] = target
                mujoco.mj_step(model, state, steps)
                collided[row] |= state.ncon > 0
        position, velocity = (
            np.array([getattr(s, n) for s in self._states]) for n in ("qpos", "qvel")
        )
        return [position, velocity, collided]

    def close(self) -> None:
        self._models, self._states = [], []

    def _place(self, model: Any, state: Any, orders: StepInput, row: int, period: float) -> None:
        model.body_mass[self._last] = self._mass[self._last] + orders.payload[row]
        frequency = 2 * orders.gain[row] / period
        model.actuator_gainprm[:, 0] = stiffness = self._inertia * frequency**2
        model.actuator_biasprm[:, 1:3] = -np.column_stack([stiffness, 2 * stiffness / frequency])
        mujoco.mj_resetData(model, state)
        state.qpos[:], state.qvel[:] = orders.position[row], orders.velocity[row]


def _largest_inertia(model: Any, arm: Arm) -> Array:
    """What each joint has to move, in the worst of some poses."""
    state, found = mujoco.MjData(model), []
    for state.qpos[:] in np.random.default_rng(0).uniform(
        arm.limits.lower, arm.limits.upper, (50, len(arm.home))
    ):
        mujoco.mj_fwdPosition(model, state)
        columns = np.zeros((model.nv, model.nv))
        for column, unit in zip(columns, np.eye(model.nv), strict=True):
            mujoco.mj_mulM(model, state, column, unit)
        found.append(columns.diagonal())
    return np.asarray(np.max(found, axis=0))


def _description(arm: Arm) -> str:
    root = ET.Element("mujoco")
    ET.SubElement(root, "compiler", angle="radian", boundmass="1e-4", boundinertia="1e-8")
    option = ET.SubElement(root, "option", integrator="implicitfast")
    option.set("gravity", words(-GRAVITY * arm.rig.up))
    ET.SubElement(option, "flag", midphase="disable")  # Its bounds would miss a resized sphere.
    ET.SubElement(root, "size", memory="2M")
    assets, world, motors, contact = (
        ET.SubElement(root, tag) for tag in ("asset", "worldbody", "actuator", "contact")
    )
    body = _body(world, assets, 0, arm.description.segments[0], np.eye(4))
    for index, joint in enumerate(arm.description.joints):
        body = _body(body, assets, index + 1, arm.description.segments[index + 1], joint.origin)
        effort, name = arm.limits.effort[index], f"joint{index}"
        ET.SubElement(
            body,
            "joint",
            name=name,
            type="slide" if joint.slides else "hinge",
            axis=words(joint.axis),
            range=words([joint.lower, joint.upper]),
            damping=words([joint.damping]),
            armature=words([ROTOR_INERTIA * effort]),
        )
        ET.SubElement(motors, "position", joint=name, forcerange=words([-effort, effort]))
    for part, box in enumerate(arm.rig.obstacles, len(arm.description.segments)):
        half = (box.upper - box.lower) / 2
        holder = ET.SubElement(world, "body", name=f"part{part}", pos=words(box.lower + half))
        ET.SubElement(holder, "geom", type="box", size=words(half))
    for number in range(MAX_OBSTACLES):
        holder = ET.SubElement(world, "body", mocap="true", pos=words(AWAY))
        ET.SubElement(holder, "geom", name=f"sphere{number}", size="0.001", conaffinity="0")
    for first, second in [(0, 1), *arm.ignored_pairs]:
        ET.SubElement(contact, "exclude", body1=f"part{first}", body2=f"part{second}")
    return ET.tostring(root, "unicode")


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
