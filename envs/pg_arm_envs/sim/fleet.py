"""Many arms, in small worlds, spread over this process and its workers."""

from itertools import pairwise

import numpy as np

from pg_arm_deploy.arrays import Array
from pg_arm_envs.arm import Arm
from pg_arm_envs.sim.worker import Worker
from pg_arm_envs.sim.world import Orders, Physics, Shard

# A world costs 30 MB, and a crowded one steps more slowly.
MIN_WORLD, MAX_WORLD, USUAL_WORLDS = 16, 64, 8


class Fleet:
    """How arms share worlds depends on their count alone, so `workers` never changes a result."""

    def __init__(self, arm: Arm, count: int, workers: int = 1) -> None:
        size = int(np.clip(count // USUAL_WORLDS, MIN_WORLD, MAX_WORLD))
        sizes = [min(size, count - start) for start in range(0, count, size)]
        shares = [share.tolist() for share in np.array_split(sizes, min(workers, len(sizes)))]
        ends = np.cumsum([0, *map(sum, shares)])
        self._rows = [slice(start, stop) for start, stop in pairwise(ends)]
        self._workers = [Worker(arm, share) for share in shares[:-1]]
        self._own = Shard(arm, shares[-1])

    def tick(self, physics: Physics, orders: Orders) -> list[Array]:
        """`World.tick` for every arm."""
        for worker, rows in zip(self._workers, self._rows, strict=False):
            worker.send([physics, orders.of(rows)])
        own = self._own.tick(physics, orders.of(self._rows[-1]))
        results = [*(worker.receive() for worker in self._workers), own]
        return [np.concatenate(column) for column in zip(*results, strict=True)]

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._own.close()
