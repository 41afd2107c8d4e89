"""The goal, its frame, its path and the obstacles, as bodies that are only looked at."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.tasks.protocol import Goal

GOAL_COLOUR = (0.9, 0.15, 0.15)
AXIS_COLOURS = ((0.95, 0.3, 0.1), (0.5, 0.75, 0.1), (0.1, 0.3, 0.95))
OBSTACLE_COLOUR, PATH_COLOUR = (0.55, 0.4, 0.8), (0.95, 0.65, 0.1)
GOAL_RADIUS, AXIS_LENGTH, AXIS_WIDTH = 0.02, 0.16, 0.005  # of the reach
RADIUS_STEP = 5e-4  # m; PyBullet cannot free a shape, so radii are rounded up to share a few


class Markers:
    """`upright` turns the root frame into the stage's."""

    def __init__(self, client: int, reach: float, upright: Rotation) -> None:
        self._client, self._reach, self._upright = client, reach, upright
        self._goal = self._body(self._shape(GOAL_COLOUR, radius=GOAL_RADIUS * reach))
        self._axes: list[int] = []
        self._dots: list[int] = []
        self._dot = self._shape(PATH_COLOUR, radius=0.4 * GOAL_RADIUS * reach)
        self._spheres: list[tuple[int, int]] = []
        self._sphere_shapes: dict[int, int] = {}

    def show(self, goal: Goal, path: Array) -> None:
        """One arm's goal, with no batch axis."""
        self._move(self._goal, goal["goal_position"])
        self._dots += [self._body(self._dot) for _ in path[len(self._dots) :]]
        for body, point in zip_longest(self._dots, path, fillvalue=goal["goal_position"]):
            self._move(body, point)
        if "goal_orientation" in goal:
            self._axes = self._axes or [self._axis(index) for index in range(3)]
            for body in self._axes:
                self._move(body, goal["goal_position"], goal["goal_orientation"])
        spheres = [sphere for sphere in goal.get("obstacles", ()) if sphere[3] > 0]
        sizes = [int(np.ceil(sphere[3] / RADIUS_STEP)) for sphere in spheres]
        if sizes != [size for size, _ in self._spheres]:
            for _, body in self._spheres:
                pb.removeBody(body, self._client)
            self._spheres = [(size, self._body(self._sphere_shape(size))) for size in sizes]
        for (_, body), sphere in zip(self._spheres, spheres, strict=True):
            self._move(body, sphere[:3])

    def _axis(self, index: int) -> int:
        along = np.eye(3)[index] * AXIS_LENGTH * self._reach / 2
        half = along + AXIS_WIDTH * self._reach
        box = {"halfExtents": half, "visualFramePosition": along}
        return self._body(self._shape(AXIS_COLOURS[index], pb.GEOM_BOX, **box))

    def _sphere_shape(self, size: int) -> int:
        if size not in self._sphere_shapes:
            self._sphere_shapes[size] = self._shape(OBSTACLE_COLOUR, radius=size * RADIUS_STEP)
        return self._sphere_shapes[size]

    def _shape(self, colour: Sequence[float], kind: int = pb.GEOM_SPHERE, **size: object) -> int:
        rgba = (*colour, 1)
        return int(pb.createVisualShape(kind, **size, rgbaColor=rgba, physicsClientId=self._client))

    def _body(self, shape: int) -> int:
        return int(pb.createMultiBody(baseVisualShapeIndex=shape, physicsClientId=self._client))

    def _move(self, body: int, point: Array, quaternion: Sequence[float] = (0, 0, 0, 1)) -> None:
        turn = (self._upright * Rotation.from_quat(np.array(quaternion))).as_quat()
        place = self._upright.apply(np.array(point, float))
        pb.resetBasePositionAndOrientation(body, place, turn, self._client)
