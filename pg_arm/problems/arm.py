"""Reaching with an arm in PyBullet: first at a coarse control rate, then at the real one."""

from typing import Any

import numpy as np

from pg_arm.problems.problem import Spaces
from pg_arm_deploy.arrays import Array
from pg_arm_envs.arm import Arm
from pg_arm_envs.episodes import Episodes
from pg_arm_envs.outcome import Outcome
from pg_arm_envs.settings import EnvSettings

COARSE_HZ = 10


class ArmProblem:
    """Which way to go is learned sooner in long steps: an episode takes a third as many.

    The observation means the same at any rate, so the policy carries over.
    """

    def __init__(
        self,
        arm: Arm,
        settings: EnvSettings,
        count: int,
        workers: int = 1,
        coarse_share: float = 0.0,
        failure_share: float = 0.0,
    ) -> None:
        self._episodes = Episodes(arm, settings, count, workers, failure_share)
        self._coarse_share, self._coarse_ticks = coarse_share, settings.control_hz // COARSE_HZ
        self.count = count
        self.spaces = Spaces(self._episodes.observation_size, len(arm.home), discrete=False)

    @property
    def ticks_per_step(self) -> int:
        return self._episodes.stride

    def prepare(self, progress: float) -> bool:
        # Done at every iteration, so that a run is the same wherever its checkpoints fall.
        self._episodes.forget_contacts()
        stride = self._coarse_ticks if progress < self._coarse_share else 1
        changes = stride != self._episodes.stride
        if changes:
            self._episodes.set_stride(stride)
        return changes

    def reset(self, rows: Array, rng: np.random.Generator) -> Array:
        return self._episodes.reset(rows, rng)

    def step(self, action: Array) -> Outcome:
        return self._episodes.step(action)

    def scores(self, outcome: Outcome, row: int) -> dict[str, float] | None:
        if self._episodes.replayed[row]:
            return None
        return {
            "success": float(outcome.info["is_success"][row]),
            "collided": float(outcome.info["collided"][row]),
            "error_mm": 1e3 * float(outcome.info["error"][row]),
        }

    def snapshot(self) -> dict[str, Any]:
        return self._episodes.snapshot()

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._episodes.restore(snapshot)

    def close(self) -> None:
        self._episodes.close()
