"""A simulated arm behind the real-time loop's driver interface."""

import time

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.arrays import Array
from pg_arm_deploy.driver import Reading
from pg_arm_envs.arm import Arm
from pg_arm_envs.playback import ServoArms


class PyBulletDriver:
    """A headless arm, at rest at `start` or at home. Each target sent simulates one tick.

    Attributes:
        collided: Whether the arm has touched anything so far.
    """

    def __init__(self, arm: Arm, control_hz: int, start: ArrayLike | None = None) -> None:
        self.joint_names = arm.description.joint_names
        self.collided = False
        starts = np.array(arm.home if start is None else start, float, ndmin=2)
        self._arms = ServoArms(arm, starts, control_hz)

    def read(self) -> Reading:
        return Reading(self._arms.position[0].copy(), time.monotonic())

    def send(self, target: Array) -> None:
        self.collided |= bool(self._arms.follow(target[None])[0])

    def close(self) -> None:
        self._arms.close()
