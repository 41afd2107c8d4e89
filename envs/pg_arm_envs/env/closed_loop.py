"""An exported controller on simulated arms, in stock physics."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.controller import Controller, Signals
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import NO_DISTURBANCES, Disturbances, Simulator
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.plant import Plant
from pg_arm_envs.tasks.protocol import Goal, Task, choose_task, spheres_of


class ControllerLike(Protocol):
    """A `Controller`, or something that stands in for one."""

    control_hz: int

    @property
    def signals(self) -> Signals: ...

    def reset(self) -> None: ...

    def step(self, joint_position: Any, /, *values: Any, **goal: Any) -> Array: ...


class Tick(NamedTuple):
    """A row an arm: what the controller read and sent, and how the arm ended the tick."""

    reading: Array
    command: Array
    position: Array
    collided: Array


def task_of(controller: Controller, arm: Arm) -> Task:
    return choose_task(controller.task).of(arm, controller.control_hz)


class ClosedLoop:
    """`count` arms under one controller."""

    def __init__(
        self,
        controller: ControllerLike,
        arm: Arm,
        count: int,
        disturbances: Disturbances = NO_DISTURBANCES,
        workers: int = 1,
        simulator: Simulator = "pybullet",
    ) -> None:
        self._controller, self._limits = controller, arm.limits
        physics = Physics(controller.control_hz)
        self._plant = Plant(arm, count, physics, disturbances, workers, simulator)

    def begin(self, starts: Array, rng: np.random.Generator) -> None:
        self._rng = rng
        self._plant.place(slice(None), starts, rng)
        # Noise can put a first reading past a limit, which the controller would refuse.
        self._plant.reading = self._plant.reading.clip(self._limits.lower, self._limits.upper)
        self._controller.reset()

    def tick(self, goal: Goal) -> Tick:
        reading = self._plant.reading
        command = self._controller.step(reading, **goal)
        collided = self._plant.follow(command, spheres_of(goal), self._rng)
        return Tick(reading, command, self._plant.position.copy(), collided)

    def close(self) -> None:
        self._plant.close()
