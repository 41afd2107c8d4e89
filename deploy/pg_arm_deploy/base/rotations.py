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


def rotation_matrices(quaternion: Array) -> Array:
    """(..., 3, 3), of unit quaternions x y z w: R = I + 2 w K + 2 K², where K u = cross(xyz, u)."""
    cross = np.cross(np.eye(3), quaternion[..., None, :3])
    return np.asarray(np.eye(3) + 2 * quaternion[..., 3, None, None] * cross + 2 * cross @ cross)


def quaternion_product(first: Array, second: Array) -> Array:
    """The turn whose matrix is that of `first` times that of `second`. They broadcast."""
    v, w, other_v, other_w = first[..., :3], first[..., 3:], second[..., :3], second[..., 3:]
    vector = w * other_v + other_w * v + np.cross(v, other_v)
    return np.concatenate([vector, w * other_w - (v * other_v).sum(-1, keepdims=True)], axis=-1)


def quaternion_of_rpy(rpy: Array) -> Array:
    """Roll, pitch and yaw [rad] turn about the fixed x, y and z in that order, as in a URDF."""
    roll, pitch, yaw = np.column_stack([np.diag(np.sin(rpy / 2)), np.cos(rpy / 2)])
    return quaternion_product(yaw, quaternion_product(pitch, roll))
