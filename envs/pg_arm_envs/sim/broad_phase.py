"""Ruling out, for many arms at once, most of the pairs of things that do not touch."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION
from pg_arm_envs.sim.scene import half_sizes

SLACK = 0.003  # m; more than the margins that a simulator puts around two shapes


class BoundingBoxes(NamedTuple):
    """Oriented boxes, a row an arm.

    Attributes:
        centre: (arms, count, 3) [m].
        axes: As columns, (arms, count, 3, 3).
        half: Half the size along each axis, (arms, count, 3) [m]. NaN marks a box that is absent.
    """

    centre: Array
    axes: Array
    half: Array

    @classmethod
    def of_rows(cls, rows: Array) -> "BoundingBoxes":
        """Around shapes (arms, count, 11)."""
        used, axes = rows[..., KIND] > 0, np.zeros((*rows.shape[:-1], 3, 3))
        if used.any():
            axes[used] = Rotation.from_quat(rows[used][:, QUATERNION]).as_matrix()
        return cls(rows[..., CENTRE], axes, np.where(used[..., None], half_sizes(rows), np.nan))

    @classmethod
    def of_points(cls, clouds: list[Array]) -> "BoundingBoxes":
        """Around each cloud of points (points, 3), along its principal axes; for one arm."""
        boxes = []
        for points in clouds:
            offsets = points - points.mean(axis=0)
            axes = np.linalg.eigh(offsets.T @ offsets)[1]
            lower, upper = (points @ axes).min(axis=0), (points @ axes).max(axis=0)
            boxes.append((axes @ (lower + upper) / 2, axes, (upper - lower) / 2))
        shapes = (1, -1, 3), (1, -1, 3, 3), (1, -1, 3)
        return cls(*(np.reshape([box[n] for box in boxes], shapes[n]) for n in range(3)))

    def placed(self, frames: Array) -> "BoundingBoxes":
        """In the root frame, if each is given in one of `frames` (arms, count, 3, 4)."""
        turn = frames[..., :3]
        centre = (turn @ self.centre[..., None])[..., 0] + frames[..., 3]
        return BoundingBoxes(centre, turn @ self.axes, np.broadcast_to(self.half, centre.shape))


def near_pairs(first: BoundingBoxes, second: BoundingBoxes) -> Array:
    """Rows of an arm, one of its `first` boxes and one of its `second`, which may overlap.

    Two boxes are apart if, along an axis u of either, |u·(c₁ − c₂)| > Σ h₁|u·a₁| + Σ h₂|u·a₂|.
    The sphere around each first box is tried before that, as it is cheaper.
    """
    offsets = (first.centre[:, None] - second.centre[:, :, None]) @ second.axes
    gaps = np.abs(offsets) - second.half[:, :, None]  # (arms, second, first, 3)
    widest = np.maximum(np.maximum(gaps[..., 0], gaps[..., 1]), gaps[..., 2])
    arm, b, a = np.nonzero(widest < np.linalg.norm(first.half, axis=2)[:, None] + SLACK)

    turn = second.axes[arm, b].swapaxes(1, 2) @ first.axes[arm, a]
    along_second = gaps[arm, b, a] - np.einsum("pij,pj->pi", np.abs(turn), first.half[arm, a])
    along_first = np.abs(np.einsum("pij,pi->pj", turn, offsets[arm, b, a])) - first.half[arm, a]
    along_first -= np.einsum("pij,pi->pj", np.abs(turn), second.half[arm, b])
    return np.column_stack([arm, a, b])[np.maximum(along_first, along_second).max(axis=1) < SLACK]
