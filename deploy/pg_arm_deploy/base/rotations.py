"""Rotations, for a runtime that has no SciPy."""

import numpy as np

from pg_arm_deploy.base.arrays import Array


def quaternions(matrices: Array) -> Array:
    """x y z w with w ≥ 0, (batch, 4), of rotation matrices (batch, 3, 3).

    The symmetric matrix below is 4 q qᵀ, so its longest row is the best multiple of q.
    """
    transposed, trace = matrices.swapaxes(1, 2), np.trace(matrices, axis1=1, axis2=2)
    outer = np.empty((len(matrices), 4, 4))
    outer[:, :3, :3] = matrices + transposed + (1 - trace)[:, None, None] * np.eye(3)
    outer[:, 3, :3] = outer[:, :3, 3] = (matrices - transposed)[:, [2, 0, 1], [1, 2, 0]]
    outer[:, 3, 3] = 1 + trace
    rows = outer[np.arange(len(outer)), outer.diagonal(axis1=1, axis2=2).argmax(axis=1)]
    return np.asarray(rows / np.copysign(np.linalg.norm(rows, axis=1), rows[:, 3])[:, None])
