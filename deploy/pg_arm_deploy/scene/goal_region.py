"""A place in a scene where the arm has work to do."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.scene.pose import Pose
from pg_arm_deploy.scene.quantities import finite, lengths


@dataclass(frozen=True)
class GoalRegion:
    """A box from which `eval` and `train` draw goals. It is no obstacle.

    Attributes:
        size: The full length along its own x, y and z [m].
        pose: Of its centre, in the root frame.
        direction: The unit vector in the root frame along which the tool's z should point there;
            None for any.
    """

    size: tuple[float, ...]
    pose: Pose
    direction: tuple[float, ...] | None = None

    @classmethod
    def box(
        cls,
        size: ArrayLike,
        position: ArrayLike,
        quaternion: ArrayLike | None = None,
        rpy: ArrayLike | None = None,
        direction: ArrayLike | None = None,
    ) -> "GoalRegion":
        """Checked. It is placed as `Shape.box` is, and `direction` may have any length but 0."""
        sides, pose = tuple(lengths("size", size, 3).tolist()), Pose.of(position, quaternion, rpy)
        if direction is None:
            return cls(sides, pose)
        vector = finite("direction", direction, 3)
        require(bool(vector.any()), "direction", direction, "a vector, such as 0, 0, -1 for down")
        return cls(sides, pose, tuple((vector / math.hypot(*vector)).tolist()))

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """Points spread evenly through it, (count, 3), in the root frame."""
        return self.pose.apply(rng.uniform(-0.5, 0.5, (count, 3)) * self.size)

    def contains(self, points: Array) -> Array:
        """For each of `points` (..., 3) in the root frame, whether it lies in the box."""
        return np.asarray((2 * np.abs(self.pose.inverse().apply(points)) <= self.size).all(axis=-1))
