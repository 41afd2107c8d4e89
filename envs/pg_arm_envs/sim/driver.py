"""A simulated arm behind the real-time loop's driver interface."""

import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.drivers.protocol import Reading
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import NO_DISTURBANCES, Simulator
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.grasping.box import Box
from pg_arm_envs.sim.grasping.bullet import BulletGrasping
from pg_arm_envs.sim.grasping.fingers import STROKE_SECONDS, finger_ends
from pg_arm_envs.sim.plant import Plant
from pg_arm_envs.sim.scene import SceneRows

if TYPE_CHECKING:
    from pg_arm_envs.sim.grasping.mujoco import MujocoGrasping


class SimulatedDriver:
    """A headless arm, at rest at `start` or at home. Each target sent simulates one period.

    If its description has a gripper, it has the method `gripper`, and begins with that open.

    Args:
        boxes: Loose ones, which the arm may push and grasp. They rest on the scene's shapes.
        real_time: If false, the loop runs as fast as it can.

    Attributes:
        scene: The shapes in its way and the part that it carries, as last shown.
        collided: Whether the arm has touched anything but a box. Its readings then say so.
    """

    live_readings = True

    def __init__(
        self,
        arm: Arm,
        simulator: Simulator = "pybullet",
        start: ArrayLike | None = None,
        boxes: Sequence[Box] = (),
        real_time: bool = True,
    ) -> None:
        self.joint_names, self.real_time = arm.description.joint_names, real_time
        self.scene = SceneRows.empty(1)
        self.collided, self._physics, self._stepping = False, Physics(30), threading.Lock()
        self._position = self._target = np.array(arm.home if start is None else start, float)
        self._finger_ends, self._opening, self._wanted_opening = finger_ends(arm), 1.0, 1.0
        if arm.description.gripper:
            self.gripper = self._move_gripper
        if arm.description.gripper or boxes:
            self._world: Plant | BulletGrasping | MujocoGrasping = _grasping(simulator)(
                arm, self._with_fingers(), boxes
            )
        else:
            self._rng = np.random.default_rng(0)
            self._world = Plant(arm, 1, self._physics, NO_DISTURBANCES, simulator=simulator)
            self._world.place(slice(None), self._position[None], self._rng)

    @property
    def boxes(self) -> list[Box]:
        """Where they are now."""
        with self._stepping:
            return [] if isinstance(self._world, Plant) else self._world.boxes

    @property
    def fingers(self) -> Array:
        """Where the joints that drive the gripper are now [m or rad]."""
        with self._stepping:
            world = self._world
            return np.zeros(0) if isinstance(world, Plant) else world.position[len(self._target) :]

    def start(self, hz: float) -> None:
        self._physics = Physics(hz)
        if isinstance(self._world, Plant):
            self._world.physics = self._physics
            self._world.forget_contacts()

    def read(self) -> Reading:
        fault = "The simulated arm collided." if self.collided else None
        return Reading(self._position.copy(), time.monotonic(), fault)

    def show_scene(self, shapes: Array, carried: Array) -> None:
        self.scene = SceneRows(np.array(shapes, float)[None], np.array(carried, float)[None])

    def send(self, target: Array) -> None:
        world, scene = self._world, self.scene
        if isinstance(world, Plant):
            self.collided |= bool(world.follow(target[None], scene, self._rng)[0])
            self._position = world.reading[0]
            return
        hz, steps, last = self._physics.control_hz, self._physics.steps, self._with_fingers()
        most = 1 / (STROKE_SECONDS * hz)
        self._opening += float(np.clip(self._wanted_opening - self._opening, -most, most))
        self._target = target
        targets = np.linspace(last, self._with_fingers(), steps + 1)[1:]
        with self._stepping:
            self.collided |= world.follow(targets, 1 / (hz * steps), scene)
            self._position = world.position[: len(target)]

    def close(self) -> None:
        self._world.close()

    def _move_gripper(self, opening: float) -> None:
        require(0 <= opening <= 1, "The gripper's opening", opening, "from 0 to 1")
        self._wanted_opening = opening

    def _with_fingers(self) -> Array:
        closed, opened = self._finger_ends
        return np.append(self._target, closed + self._opening * (opened - closed))


def _grasping(simulator: Simulator) -> "type[BulletGrasping | MujocoGrasping]":
    if simulator == "pybullet":
        return BulletGrasping
    from pg_arm_envs.sim.grasping.mujoco import MujocoGrasping  # It needs an extra.

    return MujocoGrasping
