"""A simulated arm behind the real-time loop's driver interface."""

import time

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.drivers.protocol import Reading
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import NO_DISTURBANCES, Simulator
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.plant import Plant


class SimulatedDriver:
    """A headless arm, at rest at `start` or at home. Each target sent simulates one period.

    Attributes:
        obstacles: Spheres in its way, rows of x, y, z and radius [m].
        collided: Whether the arm has touched anything so far. Its readings then say so.
    """

    def __init__(
        self, arm: Arm, simulator: Simulator = "pybullet", start: ArrayLike | None = None
    ) -> None:
        self.joint_names = arm.description.joint_names
        self.obstacles: ArrayLike = ()
        self.collided = False
        self._rng = np.random.default_rng(0)
        self._plant = Plant(arm, 1, Physics(30), NO_DISTURBANCES, simulator=simulator)
        starts = np.array(arm.home if start is None else start, float, ndmin=2)
        self._plant.place(slice(None), starts, self._rng)

    def start(self, hz: float) -> None:
        self._plant.physics = Physics(hz)
        self._plant.forget_contacts()

    def read(self) -> Reading:
        fault = "The simulated arm collided." if self.collided else None
        return Reading(self._plant.reading[0].copy(), time.monotonic(), fault)

    def show_obstacles(self, spheres: ArrayLike | None) -> None:
        if spheres is not None:
            self.obstacles = spheres

    def send(self, target: Array) -> None:
        spheres = np.array(self.obstacles, float).reshape(1, -1, 4)
        self.collided |= bool(self._plant.follow(target[None], spheres, self._rng)[0])

    def close(self) -> None:
        self._plant.close()
