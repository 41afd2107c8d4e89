"""An arm's task in stages: first coarse and on a model, and last in PyBullet at the real rate."""

from typing import Any

import numpy as np

from pg_arm.vec_env.protocol import Spaces
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.env.sharded import EpisodeGroups
from pg_arm_envs.env.step_result import Outcome

COARSE_HZ = 10


class ArmProblem:
    """Which way to go is learned sooner in long steps: an episode takes a third as many.

    The observation means the same at any rate, so the policy carries over. With the guard on,
    nothing collides, and a model of the servo can stand in for PyBullet; without it, none does.
    """

    def __init__(
        self, episodes: EpisodeGroups, coarse_share: float = 0, model_share: float = 0
    ) -> None:
        self._episodes, self.count, nearby = episodes, episodes.count, episodes.nearby
        self._coarse_share, self._model_share = coarse_share, model_share * nearby.settings.guard
        self._coarse_ticks = nearby.settings.control_hz // COARSE_HZ
        self.spaces = Spaces(nearby.observation_size, len(nearby.arm.home), discrete=False)

    @property
    def ticks_per_step(self) -> int:
        return self._episodes.nearby.stride

    def prepare(self, progress: float) -> bool:
        stride = self._coarse_ticks if progress < self._coarse_share else 1
        modelled, nearby = progress < self._model_share, self._episodes.nearby
        changes = (stride, modelled) != (nearby.stride, nearby.plant.physics.modelled)
        if changes:
            self._episodes.set_stage(stride, modelled)
        if not modelled:  # Every time, so that a run is the same wherever its checkpoints fall.
            self._episodes.forget_contacts()
        return changes

    def restart(self, rng: np.random.Generator) -> Array:
        return self._episodes.reset(np.arange(self.count), rng)

    def advance(self, action: Array, rng: np.random.Generator) -> tuple[Outcome, Array]:
        return self._episodes.advance(action, rng)

    def scores(self, outcome: Outcome, row: int) -> dict[str, float] | None:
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
