"""Many arms, in small worlds, spread over this process and its workers."""

import math

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.parallel.pool import WorkerPool, even_slices
from pg_arm_envs.sim.bullet.servos import Physics, StepInput
from pg_arm_envs.sim.bullet.sleeping import SleepingWorld

# A world costs 30 MB, and a crowded one steps more slowly. So both grow as the root of the count.
MIN_WORLD, MAX_WORLD = 16, 64


class BulletBackend:
    """How arms share worlds depends on their count alone, so `workers` never changes a result.

    Args:
        coarse: Whether the physics steps will be longer than PyBullet's own.
        crowded: Use the largest worlds, to save memory where physics takes little of the time.
    """

    def __init__(self, arm: Arm, count: int, workers: int, coarse: bool, crowded: bool) -> None:
        size = MAX_WORLD if crowded else np.clip(2 * math.sqrt(count), MIN_WORLD, MAX_WORLD)
        self._rows = even_slices(count, math.ceil(count / size))
        worlds = [(arm, rows.stop - rows.start, coarse) for rows in self._rows]
        self._worlds = WorkerPool(SleepingWorld, worlds, workers)

    def tick(self, physics: Physics, orders: StepInput) -> list[Array]:
        """`ServoWorld.tick` for every arm."""
        results = self._worlds.call(
            SleepingWorld.tick, [(physics, orders.of(r)) for r in self._rows]
        )
        return [np.concatenate(column) for column in zip(*results, strict=True)]

    def close(self) -> None:
        self._worlds.close()
