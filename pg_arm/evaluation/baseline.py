"""What damped least squares does in the network's place."""

from typing import Any

import numpy as np

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.signals import Signals
from pg_arm_envs.control.law import ControlLaw, LawState
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import EnvSettings

DAMPING, RATE = 0.05, 6.0  # reaches; and the share of the error closed in a second
CENTRING = 1.0  # a second, fading with the error so that the arm comes to rest
LIMIT_ZONE = 0.1  # of half a joint's range


class LeastSquares:
    """With the file's observer, limits, guard and lead, so that only the choice of step differs.

    It drops joints that it would push into a limit, and pulls the spare ones towards home.
    """

    def __init__(self, controller: Controller, arm: Arm) -> None:
        self.control_hz, self._home = controller.control_hz, arm.home
        settings = EnvSettings(
            action_mode="step",
            control_hz=controller.control_hz,
            guard=controller.file.metadata["guard"],
            max_obstacles=controller.max_obstacles or EnvSettings.max_obstacles,
        )
        self._law = ControlLaw.of(arm, controller.task, settings)
        self._memory: LawState | None = None

    def reset(self) -> None:
        self._memory = None

    def step(self, joint_position: Any, *_: Any, **goal: Any) -> Array:
        law, reading = self._law, float32(joint_position)
        observed = law.observe(reading, goal, self._memory or law.at_rest(reading))
        position = observed.memory.command + observed.memory.offset
        blocks = law.task.blocks(observed.posture, goal | {"goal_position": observed.point})
        jacobian, error = (np.concatenate(column, axis=1) for column in zip(*blocks, strict=True))
        pull = (self._home - position) / law.units * np.minimum(10 * observed.error, 1)
        pull = (CENTRING / RATE) * pull[:, :, None]
        freedom = np.ones_like(position)
        for _attempt in range(2):
            free = jacobian * freedom[:, None]
            gram = free @ free.mT + DAMPING**2 * np.eye(free.shape[1])
            step = freedom * (pull + free.mT @ np.linalg.solve(gram, error - free @ pull))[:, :, 0]
            room = 1 - np.sign(step) * law.normalised_position(position)
            freedom = np.minimum(freedom, np.clip(room / LIMIT_ZONE, 0, 1))
        action = (step * law.units * RATE / self.control_hz + observed.lead) / law.limiter.max_step
        action /= np.maximum(np.abs(action).max(axis=1, keepdims=True), 1)
        self._memory = memory = law.act(float32(action), observed)
        error, nothing = observed.error[:, 0], np.zeros(len(reading))
        vetoed, gap = memory.watch.vetoed[:, 0], observed.near.distance.min(axis=1)
        self.signals = Signals(nothing + 1, error, nothing, nothing, vetoed, gap)
        return np.asarray(memory.command)
