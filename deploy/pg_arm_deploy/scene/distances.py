"""How far points are from shapes."""

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.rotations import rotation_matrices
from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION, SIZE, Kind


def signed_distances(rows: Array, points: Array) -> Array:
    """From `points` (count, 3) to the shapes of used `rows`, (rows, count) [m]; negative inside.

    With e the excess of a point over the half size along each of the shape's own coordinates,
    d = ‖max(e, 0)‖ + min(max e, 0).
    """
    local = (points - rows[:, None, CENTRE]) @ rotation_matrices(rows[:, QUATERNION].astype(float))
    kinds, half = rows[:, None, None, KIND], rows[:, None, SIZE] / 2
    # A round shape has one radial coordinate in place of two or three.
    is_radial = (kinds == Kind.SPHERE) | ((kinds == Kind.CYLINDER) & (np.arange(3) < 2))
    excess = np.where(is_radial, -np.inf, np.abs(local) - half)
    radial = np.linalg.norm(local * is_radial, axis=2) - half[..., 0]
    excess[..., 0] = np.where(is_radial[..., 0], radial, excess[..., 0])
    outside = np.linalg.norm(excess.clip(0, None), axis=2)
    return np.asarray(outside + excess.max(axis=2).clip(None, 0))
