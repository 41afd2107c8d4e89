"""An exported controller on simulated arms, in PyBullet's stock physics."""

from typing import NamedTuple

import numpy as np

from pg_arm_deploy.arrays import Array
from pg_arm_deploy.controller import Controller
from pg_arm_envs.arm import Arm
from pg_arm_envs.control.kinematics import Kinematics
from pg_arm_envs.sim.fleet import Fleet
from pg_arm_envs.sim.world import Physics


class Tick(NamedTuple):
    """A row an arm: what the controller read and sent, and how the arm ended the tick."""

    reading: Array
    command: Array
    position: Array
    tool: Array
    collided: Array


class ServoArms:
    """Arms that follow joint targets, from rest at `starts` (arms, joints)."""

    def __init__(self, arm: Arm, starts: Array, control_hz: int, workers: int = 1) -> None:
        self._fleet, self._physics = Fleet(arm, len(starts), workers), Physics(control_hz)
        self.place(starts)

    def place(self, starts: Array) -> None:
        self.position, self._command, self._velocity = starts, starts, np.zeros_like(starts)
        self._placed = np.ones(len(starts), bool)

    def follow(self, command: Array) -> Array:
        """Simulate one tick; return which arms touched something."""
        self.position, self._velocity, collided = self._fleet.tick(
            self._physics, self._command, command, self._placed, self.position, self._velocity
        )
        self._command, self._placed = command, np.zeros_like(self._placed)
        return collided

    def close(self) -> None:
        self._fleet.close()


class Playback:
    """`count` arms under one controller."""

    def __init__(self, controller: Controller, arm: Arm, count: int, workers: int = 1) -> None:
        self._controller, self._kinematics = controller, Kinematics.of(arm.description)
        self._arms = ServoArms(arm, np.tile(arm.home, (count, 1)), controller.control_hz, workers)

    def begin(self, starts: Array) -> None:
        self._arms.place(starts)
        self._controller.reset()

    def tick(self, goals: Array) -> Tick:
        reading = self._arms.position
        command = self._controller.step(reading, goals)
        collided = self._arms.follow(command)
        position = self._arms.position
        return Tick(reading, command, position, self._kinematics.tool_position(position), collided)

    def close(self) -> None:
        self._arms.close()
