"""Arms in MuJoCo, under torque-limited PD servos that sag. No policy is trained here."""

import copy
import math
from typing import Any

import numpy as np

from pg_arm_assets.description import Description
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.servos import Physics, StepInput
from pg_arm_envs.sim.mjcf import LONGEST_STEP, write_mjcf
from pg_arm_envs.sim.mujoco_scene import MujocoScene, mujoco

MOVED = 1e-6  # rad; float32 commands round by less


class MujocoBackend:
    """Each servo is critically damped, and lags as PyBullet's would."""

    def __init__(self, arm: Arm, count: int) -> None:
        model = mujoco.MjModel.from_xml_string(write_mjcf(arm))
        self._models = [copy.copy(model) for _ in range(count)]
        self._states = [mujoco.MjData(model) for model in self._models]
        self._mass = model.body_mass.copy()
        self._last = model.body(f"part{arm.description.tool_segment}").id
        self._coupling, self._offset = _coupling(model, arm.description)
        self._driven = model.actuator_trnid[:, 0]
        self._scenes = [MujocoScene(model, arm.description) for model in self._models]
        MujocoScene(model, arm.description)  # It puts the spare shapes out of the way.
        self._inertia = _largest_inertia(model, arm)

    def tick(self, physics: Physics, orders: StepInput) -> list[Array]:
        period = 1 / (physics.control_hz * physics.steps)
        steps, collided = math.ceil(period / LONGEST_STEP), np.zeros(len(self._models), bool)
        for row, (model, state) in enumerate(zip(self._models, self._states, strict=True)):
            model.opt.timestep = period / steps
            scene = self._scenes[row]
            scene.arrange(orders.shapes[row], orders.carried[row])
            if orders.placed[row]:
                self._place(model, state, orders, row, period)
            for target in orders.targets[row]:
                if state.qfrc_applied.any() and np.abs(target - state.ctrl).max() > MOVED:
                    state.qfrc_applied[:] = 0
                state.ctrl[:] = target
                mujoco.mj_step(model, state, steps)
                collided[row] |= state.ncon > 0 or scene.carried_touches(state)
        position, velocity = (
            np.array([getattr(s, n) for s in self._states])[:, self._driven]
            for n in ("qpos", "qvel")
        )
        return [position, velocity, collided]

    def close(self) -> None:
        self._models, self._states, self._scenes = [], [], []

    def _place(self, model: Any, state: Any, orders: StepInput, row: int, period: float) -> None:
        model.body_mass[self._last] = self._mass[self._last] + orders.payload[row]
        frequency = 2 * orders.gain[row] / period
        model.actuator_gainprm[:, 0] = stiffness = self._inertia * frequency**2
        model.actuator_biasprm[:, 1:3] = -np.column_stack([stiffness, 2 * stiffness / frequency])
        mujoco.mj_resetData(model, state)
        state.qpos[:] = orders.position[row] @ self._coupling + self._offset
        state.qvel[:] = orders.velocity[row] @ self._coupling
        # An arm at rest is held up already. It drops by its sag when the first move reaches it.
        mujoco.mj_forward(model, state)
        state.ctrl[:], state.qfrc_applied[:] = orders.position[row], state.qfrc_bias


def _coupling(model: Any, description: Description) -> tuple[Array, Array]:
    """`Description.coupling`, in MuJoCo's order of the joints."""
    matrix, offset = description.coupling()
    order = np.argsort([model.joint(f"joint{index}").id for index in range(len(offset))])
    return matrix[:, order], offset[order]


def _largest_inertia(model: Any, arm: Arm) -> Array:
    """What each joint has to move, in the worst of some poses."""
    state, found = mujoco.MjData(model), []
    coupling, offset = _coupling(model, arm.description)
    tried = np.random.default_rng(0).uniform(
        arm.limits.lower, arm.limits.upper, (50, len(arm.home))
    )
    for state.qpos[:] in tried @ coupling + offset:
        mujoco.mj_fwdPosition(model, state)
        columns = np.zeros((model.nv, model.nv))
        for column, unit in zip(columns, np.eye(model.nv), strict=True):
            mujoco.mj_mulM(model, state, column, unit)
        found.append((coupling @ columns @ coupling.T).diagonal())
    return np.asarray(np.max(found, axis=0))
