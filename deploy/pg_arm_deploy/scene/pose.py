"""Where one frame is in another."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.rotations import quaternion_of_rpy, quaternion_product, rotation_matrices
from pg_arm_deploy.scene.quantities import finite, point

QUATERNION_SLACK = 0.05  # of its length, which passes one that is typed to a single decimal
MAX_ANGLE = 2 * math.pi + 0.02  # rad; a full turn, rounded up as people do


class Pose(NamedTuple):
    """A position [m] and a unit quaternion x y z w."""

    position: tuple[float, ...] = (0.0, 0.0, 0.0)
    quaternion: tuple[float, ...] = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def of(
        cls, position: ArrayLike, quaternion: ArrayLike | None = None, rpy: ArrayLike | None = None
    ) -> "Pose":
        """Checked. It is turned by a quaternion, or by roll, pitch and yaw [rad], or not at all."""
        turn = np.array(cls().quaternion)
        if quaternion is not None and rpy is not None:
            raise PgArmError("Give either quaternion or rpy, not both.")
        if quaternion is not None:
            turn = finite("quaternion", quaternion, 4)
            if abs(math.hypot(*turn) - 1) > QUATERNION_SLACK:
                raise PgArmError(
                    f"quaternion is {quaternion!r}; it must be x, y, z, w, of length 1. "
                    "No turn at all is 0, 0, 0, 1."
                )
        if rpy is not None:
            if np.abs(angles := finite("rpy", rpy, 3)).max() > MAX_ANGLE:
                raise PgArmError(f"rpy is {rpy!r}, over a full turn. Angles are in radians.")
            turn = quaternion_of_rpy(angles)
        return _pose(point("position", position), turn)

    @property
    def rotation(self) -> Array:
        return rotation_matrices(np.array(self.quaternion))

    def apply(self, points: Array | Sequence[float]) -> Array:
        """`points` (..., 3) of this frame, in the frame that the pose is given in."""
        return np.asarray(np.asarray(points) @ self.rotation.T + self.position)

    def compose(self, inner: "Pose") -> "Pose":
        """`inner`, a pose in this frame, in the frame that this pose is given in."""
        turn = quaternion_product(np.array(self.quaternion), np.array(inner.quaternion))
        return _pose(self.apply(inner.position), turn)

    def inverse(self) -> "Pose":
        return _pose(
            -self.rotation.T @ self.position, np.multiply(self.quaternion, (-1, -1, -1, 1))
        )


def _pose(position: Array, quaternion: Array) -> Pose:
    return Pose(tuple(position.tolist()), tuple((quaternion / math.hypot(*quaternion)).tolist()))
