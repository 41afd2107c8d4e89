"""An exported controller on simulated arms, in stock physics."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.signals import Signals
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import NO_DISTURBANCES, Disturbances, Simulator
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.plant import Plant
from pg_arm_envs.sim.scene import scene_of
from pg_arm_envs.tasks.protocol import Goal, Task, TaskChoice, choose_task, task_name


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


def task_of(controller: Controller, arm: Arm, task: TaskChoice | None = None) -> Task:
    """The file's task. A file never chooses a module to import, so a user names their own."""
    stored = controller.task
    if task is None and ":" in stored:
        raise PgArmError(
            f"This policy was trained on the task '{stored}', and a file never chooses code to "
            "run. If you trust that code, name it with --task, or task= in Python."
        )
    # The module may differ, as a script's own classes lie in __main__.
    given = stored if task is None else task_name(task)
    if given.rpartition(":")[2] != stored.rpartition(":")[2]:
        raise PgArmError(f"This policy was trained on the task '{stored}', not '{given}'.")
    return choose_task(task or stored).of(arm, controller.control_hz)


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
        collided = self._plant.follow(command, scene_of(goal), self._rng)
        return Tick(reading, command, self._plant.position.copy(), collided)

    def close(self) -> None:
        self._plant.close()
