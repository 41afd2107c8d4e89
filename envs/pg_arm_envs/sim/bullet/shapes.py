"""Rows of shapes as PyBullet's shapes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.shape_rows import KIND, Kind
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.sim.scene import half_sizes

# PyBullet rounds edges off by its margin of 1 mm. Grown by this, a shape holds its corners again.
ROUNDING = 0.001 * (1 - 1 / np.sqrt(3))


def geometry(kind: float, half: Sequence[float], length: str = "height") -> dict[str, Any]:
    """Arguments for `createCollisionShape`, or, with `length="length"`, `createVisualShape`."""
    if kind == Kind.BOX:
        return {"shapeType": pb.GEOM_BOX, "halfExtents": half}
    if kind == Kind.CYLINDER:
        return {"shapeType": pb.GEOM_CYLINDER, "radius": half[0], length: 2 * half[2]}
    return {"shapeType": pb.GEOM_SPHERE, "radius": half[0]}


def collision_shape(row: Array, client: int, grown: float = 0.0) -> int:
    """A new shape of `row`'s kind and size, with `grown` [m] more on each flat or straight side."""
    half = half_sizes(row) + grown * (row[KIND] != Kind.SPHERE)
    return int(pb.createCollisionShape(**geometry(row[KIND], half), physicsClientId=client))
