"""Whether a pose is free of collision, by PyBullet's own geometry."""

import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.workcell import Workcell
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.sim.bullet.world import BulletWorld, Pair

MARGIN = 0.004  # m around a start or a goal, so that a millimetre off is still no collision


class Contact(NamedTuple):
    """Two parts that are close, their distance [m], and where in the root frame (3,) [m]."""

    pair: Pair
    distance: float
    point: Array


def movable_pairs(workcell: Workcell) -> list[Pair]:
    """The pairs of parts that have shapes and are not joined; the likeliest to touch first."""
    segments = workcell.description.segments
    solid = [index for index, segment in enumerate(segments) if segment.hulls]
    obstacles = range(len(segments), len(workcell.part_names))
    with_obstacles = [(part, obstacle) for part in solid[::-1] for obstacle in obstacles if part]
    joints = workcell.description.moving_joints
    with_itself = [(a, b) for a, b in itertools.combinations(solid, 2) if joints[b - 1].parent != a]
    return with_obstacles + with_itself[::-1]


class CollisionChecker:
    """Distance queries on an arm of its own. They keep no history, so answers repeat exactly.

    Args:
        ignored_pairs: Never checked.
        snug_pairs: Close by design, so checked with no margin.
    """

    def __init__(
        self,
        workcell: Workcell,
        ignored_pairs: Collection[Pair] = (),
        snug_pairs: Collection[Pair] = (),
    ) -> None:
        self.world = BulletWorld(workcell)
        self.pairs = [pair for pair in movable_pairs(workcell) if pair not in ignored_pairs]
        self._queries = [
            (pair, *self.world.part(pair[0]), *self.world.part(pair[1]), pair not in snug_pairs)
            for pair in self.pairs
        ]

    def contacts(self, position: Array, margin: float = MARGIN) -> Iterator[Contact]:
        """Each pair that is within `margin` at `position`."""
        self.world.pose(position.tolist())
        closest, client = pb.getClosestPoints, self.world.client
        for pair, first, first_link, second, second_link, keeps_margin in self._queries:
            within = margin * keeps_margin
            if points := closest(
                first, second, within, first_link, second_link, physicsClientId=client
            ):
                on_first, on_second, _, distance = min(points, key=lambda point: point[8])[5:9]
                if distance < within:
                    with_itself = first == second
                    point = np.add(on_first, on_second) / 2 if with_itself else np.array(on_first)
                    yield Contact(pair, distance, point)

    def is_free(self, positions: Array, margin: float = MARGIN) -> Array:
        """For each of `positions` (batch, joints), whether no pair is within `margin`."""
        return np.array([not any(self.contacts(row, margin)) for row in positions], bool)

    def close(self) -> None:
        self.world.close()
