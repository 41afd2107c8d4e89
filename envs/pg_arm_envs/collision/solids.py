"""Boxes, cylinders and spheres in one form, and the signed distance of points from them.

Each is a box, widened by a disc about its z and then by a ball. So one formula serves every kind,
and it needs no memory of the last tick.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, as_float, float32, namespace, split
from pg_arm_deploy.shape_rows import Kind
from pg_arm_envs.kinematics.vectors import Vectors

FAR = 1000.0  # m, the distance from a row that is unused
NUDGE = 1e-6  # m; it gives a point inside the normal of the nearest face


class Solids(NamedTuple):
    """A batch of scenes. An unused row has a `ball` of −FAR.

    Attributes:
        rotation: Each one's axes, (batch, count, 3, 3); `centre` is (batch, count, 3, 1).
        to_local: From a point, and a 1, to every solid's x, then y, then z, (batch, 3·count, 4).
        core: Half the box's size, (batch, 3, count, 1); `disc` and `ball` are (batch, count, 1).
        fixed: 1 for an obstacle of the arm's cell, (batch, count, 1).
    """

    rotation: Tensor
    centre: Tensor
    to_local: Tensor
    core: Tensor
    disc: Tensor
    ball: Tensor
    fixed: Tensor

    def distance(self, points: Tensor) -> Tensor:
        """From each solid to `points` (batch, 3, points), (batch, count, points).
        Inside, it is 0 or less, and says little of the depth."""
        xp = namespace(points)
        beyond = xp.abs(self._local(points)) - self.core
        outside, depth = xp.clip(beyond, 0.0, None), xp.clip(xp.max(beyond, axis=1), None, 0.0)
        x, y, z = (each[:, 0] for each in split(outside * outside, [1, 1, 1], 1))
        radial = xp.clip(xp.sqrt(x + y) - self.disc, 0.0, None)
        return xp.sqrt(radial * radial + z) + depth - self.ball

    def signed_distance(self, points: Tensor, shift: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """As `distance`, and its gradient, (batch, count, 3, points).

        Args:
            shift: By how much each solid is moved for each point, shaped like the gradient.
        """
        xp, local = namespace(points), self._local(points)
        if shift is not None:
            turned = xp.matrix_transpose(self.rotation) @ shift
            local = local - xp.permute_dims(turned, (0, 2, 1, 3))
        x, y, z = (each[:, 0] for each in split(xp.abs(local) - self.core, [1, 1, 1], 1))
        radial, by_x, by_y = _from_corner(x, y)
        distance, by_radial, by_z = _from_corner(radial - self.disc, z)
        slopes = xp.stack([by_x * by_radial, by_y * by_radial, by_z], axis=1)
        slopes = slopes * (1 - 2 * as_float(local < 0))
        return distance - self.ball, self.rotation @ xp.permute_dims(slopes, (0, 2, 1, 3))

    def _local(self, points: Tensor) -> Tensor:
        xp, count = namespace(points), int(self.ball.shape[1])
        local = self.to_local @ xp.concat([points, xp.ones_like(points[:, :1])], axis=1)
        return xp.reshape(local, (-1, 3, count, int(points.shape[2])))


@dataclass(frozen=True)
class RowReader:
    """From the file's rows to solids.

    Attributes:
        cell: The rows of the cell's obstacles, (count, 11).
    """

    cell: Tensor
    vectors: Vectors = field(default_factory=Vectors)
    no_turn: Tensor = field(default_factory=lambda: float32([0, 0, 0, 1]))
    along_z: Tensor = field(default_factory=lambda: float32(np.eye(3)[2]))

    def with_cell(self, rows: Tensor) -> Solids:
        """`rows` (batch, count, 11), and after them the cell's obstacles."""
        if not len(self.cell):
            return self.solids(rows)
        xp, none = namespace(rows), 0 * rows[:, :1, :1]
        cell = self.cell + none
        fixed = xp.concat([0 * rows[:, :, :1], 1 + 0 * cell[:, :, :1]], axis=1)
        return self.solids(xp.concat([rows, cell], axis=1))._replace(fixed=fixed)

    def solids(self, rows: Tensor) -> Solids:
        """A quaternion of zeros counts as no turn, and a kind that is not known as a box."""
        xp, count = namespace(rows), int(rows.shape[1])
        kind, centre, quaternion, size = split(rows, [1, 3, 4, 3], 2)
        lacking = as_float(xp.linalg.vector_norm(quaternion, axis=2, keepdims=True) <= 0)
        quaternion = xp.reshape(quaternion + lacking * self.no_turn, (-1, 4))
        rotation = xp.reshape(self.vectors.rotation(quaternion), (-1, count, 3, 3))
        inverse, centre = xp.matrix_transpose(rotation), centre[..., None]
        to_local = xp.permute_dims(xp.concat([inverse, -(inverse @ centre)], axis=3), (0, 2, 1, 3))

        unused, cylinder, sphere = (
            as_float(kind == float(each)) for each in (Kind.UNUSED, Kind.CYLINDER, Kind.SPHERE)
        )
        half = xp.abs(size) / 2
        core = half * (1 - cylinder - sphere + cylinder * self.along_z)
        return Solids(
            rotation,
            centre,
            xp.reshape(to_local, (-1, 3 * count, 4)),
            xp.matrix_transpose(core)[..., None],
            disc=cylinder * half[:, :, :1],
            ball=sphere * half[:, :, :1] - FAR * unused,
            fixed=0 * kind,
        )


def _from_corner(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The signed distance from the quadrant where both are negative, and its two slopes."""
    xp = namespace(first)
    depth = xp.clip(xp.maximum(first, second) - NUDGE, None, 0.0)
    first, second = xp.clip(first - depth, 0.0, None), xp.clip(second - depth, 0.0, None)
    outside = xp.sqrt(first * first + second * second)
    return outside + depth, first / outside, second / outside
