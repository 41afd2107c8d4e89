"""An arm's task in stages: first coarse and on a model, and last in PyBullet at the real rate."""

from typing import Any

import numpy as np

from pg_arm.vec_env.protocol import Spaces
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.env.sharded import ShardedEnv
from pg_arm_envs.env.step_result import StepResult

COARSE_HZ = 10


class ArmVecEnv:
    """Which way to go is learned sooner in long steps: an episode takes a third as many.

    The observation means the same at any rate, so the policy carries over. With the guard on,
    nothing collides, and a model of the servo can stand in for PyBullet; without it, none does.
    """

    def __init__(
        self, episodes: ShardedEnv, coarse_share: float = 0, model_share: float = 0
    ) -> None:
        self._episodes, self.count, local = episodes, episodes.count, episodes.local
        self._coarse_share, self._model_share = coarse_share, model_share * local.settings.guard
        self._coarse_ticks = local.settings.control_hz // COARSE_HZ
        self.spaces = Spaces.of_arm(local.observation_parts, len(local.arm.home))

    @property
    def ticks_per_step(self) -> int:
        return self._episodes.local.stride

    def prepare(self, progress: float) -> bool:
        stride = self._coarse_ticks if progress < self._coarse_share else 1
        modelled, local = progress < self._model_share, self._episodes.local
        changes = (stride, modelled) != (local.stride, local.plant.physics.modelled)
        if changes:
            self._episodes.set_phase(stride, modelled)
        if not modelled:  # Every time, so that a run is the same wherever its checkpoints fall.
            self._episodes.forget_contacts()
        return changes

    def restart(self, rng: np.random.Generator) -> Array:
        return self._episodes.reset(np.arange(self.count), rng)

    def advance(self, action: Array, rng: np.random.Generator) -> tuple[StepResult, Array]:
        return self._episodes.advance(action, rng)

    def scores(self, outcome: StepResult, row: int) -> dict[str, float] | None:
        if "replayed" in outcome.info and outcome.info["replayed"][row]:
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
