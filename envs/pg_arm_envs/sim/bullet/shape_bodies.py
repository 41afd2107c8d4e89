"""A changing set of shapes as fixed bodies, for one arm's world."""

import functools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.sim.bullet.shapes import geometry
from pg_arm_envs.sim.scene import half_sizes

Colour = tuple[float, ...]  # red, green, blue and opacity, from 0 to 1
Model = tuple[float, tuple[float, ...], Colour | None]  # kind, half size and colour
HALF_SIZE_STEP = 5e-4  # m; PyBullet cannot free a body's shape, so sizes are rounded up to share it


class ShapeBodies:
    """A body lasts for as long as some row has its kind, size and colour."""

    def __init__(self, client: int) -> None:
        self._client = client
        self._bodies: dict[Model, list[int]] = {}
        self._shape = functools.cache(self._new_shape)

    def arrange(self, rows: Array, colours: Sequence[Colour] | None = None) -> None:
        """Match used `rows` (count, 11). With `colours` they are only seen, and else only solid."""
        spare, self._bodies = self._bodies, defaultdict(list)
        halves = np.ceil(half_sizes(rows) / HALF_SIZE_STEP) * HALF_SIZE_STEP
        for row, half, colour in zip(rows, halves, colours or len(rows) * [None], strict=True):
            model = row[KIND], tuple(half.tolist()), colour
            body = spare[model].pop(0) if spare.get(model) else self._new_body(model)
            turn = row[QUATERNION] / np.linalg.norm(row[QUATERNION])
            pb.resetBasePositionAndOrientation(body, row[CENTRE], turn, self._client)
            self._bodies[model].append(body)
        for body in (body for bodies in spare.values() for body in bodies):
            pb.removeBody(body, self._client)

    def _new_body(self, model: Model) -> int:
        role = "baseVisualShapeIndex" if model[2] else "baseCollisionShapeIndex"
        return int(pb.createMultiBody(**{role: self._shape(model)}, physicsClientId=self._client))

    def _new_shape(self, model: Model) -> int:
        (kind, half, colour), client = model, self._client
        if not colour:
            return int(pb.createCollisionShape(**geometry(kind, half), physicsClientId=client))
        size = geometry(kind, half, "length")
        return int(pb.createVisualShape(**size, rgbaColor=colour, physicsClientId=client))
