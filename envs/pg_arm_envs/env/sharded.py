"""Episodes in groups, a core each. The Gymnasium environments and the trainer are built on it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.scene import Scene
from pg_arm_envs.env.batch import BatchEnv
from pg_arm_envs.env.engine import chosen_engine
from pg_arm_envs.env.sampler import joined, rows_of
from pg_arm_envs.env.scene_sources import scene_source
from pg_arm_envs.env.step_result import StepResult
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.parallel.pool import WorkerPool, even_slices
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.tasks.protocol import EpisodeSpecs, TaskChoice

MAX_ARMS = 4096
# In a smaller group, calling NumPy costs more than its work; a larger one outgrows the cache.
MIN_GROUP, USUAL_GROUP = 128, 512


class ShardedEnv:
    """`BatchEnv` for `count` arms. How they are grouped depends on that number alone, so `workers`
    never changes a result. Workers beyond one a group share its physics.

    Args:
        scene: A user's own cell. Only `generated_share` of the episodes are then in other scenes.

    Attributes:
        local: A group in this process, for what all of them have in common.
    """

    def __init__(
        self,
        arm: Arm,
        task: TaskChoice,
        settings: EnvSettings,
        count: int,
        workers: int = 1,
        replay_share: float = 0,
        strides: Sequence[int] = (),
        worth_compiling: bool = True,
        scene: Scene | None = None,
        generated_share: float = 0.0,
    ) -> None:
        require(1 <= count <= MAX_ARMS, "The number of arms", count, f"from 1 to {MAX_ARMS}")
        require(workers >= 1, "workers", workers, "1 or more")
        heaviest = settings.disturbances.for_payload(arm.spare_payload).payload
        allowed = (
            f"at most cell.spare_payload, {arm.spare_payload:g} kg, which the limits allow for"
        )
        require(max(heaviest or ()) <= arm.spare_payload, "disturbances.payload", heaviest, allowed)
        groups = 2 * max(count // (2 * USUAL_GROUP), 1) if count >= 2 * MIN_GROUP else 1
        self.count, self._rows = count, even_slices(count, groups)
        each = (max(workers // groups, 1), replay_share, chosen_engine(worth_compiling), strides)
        scenes = scene_source(scene, settings.max_shapes, True, generated_share)
        made = [(arm, task, settings, rows.stop - rows.start, *each, scenes) for rows in self._rows]
        self._groups = WorkerPool(BatchEnv, made, workers)
        self.local = self._groups.own[-1]

    def begin(self, fixed: EpisodeSpecs, rng: np.random.Generator) -> tuple[Array, Array]:
        begun = self._drawing(BatchEnv.begin, [rows_of(fixed, rows) for rows in self._rows], rng)
        observation, error = map(np.concatenate, zip(*begun, strict=True))
        return observation, error

    def reset(self, rows: Array, rng: np.random.Generator) -> Array:
        """`rows` must be in rising order."""
        own = [
            rows[(group.start <= rows) & (rows < group.stop)] - group.start for group in self._rows
        ]
        return np.concatenate(self._drawing(BatchEnv.reset, own, rng))

    def step(self, action: Array, rng: np.random.Generator) -> StepResult:
        return _as_one(self._drawing(BatchEnv.step, self._shares(action), rng))

    def advance(self, action: Array, rng: np.random.Generator) -> tuple[StepResult, Array]:
        advanced = self._drawing(BatchEnv.advance, self._shares(action), rng)
        results, onward = zip(*advanced, strict=True)
        return _as_one(results), np.concatenate(onward)

    def glimpse(self, row: int) -> tuple[Array, EpisodeSpecs, float]:
        holds = [rows.start <= row < rows.stop for rows in self._rows]
        asked = [(held * (row - rows.start),) for held, rows in zip(holds, self._rows, strict=True)]
        return self._groups.call(BatchEnv.glimpse, asked)[holds.index(True)]

    def set_phase(self, stride: int, modelled: bool) -> None:
        self._everywhere(BatchEnv.set_phase, stride, modelled)

    def forget_contacts(self) -> None:
        self._everywhere(BatchEnv.forget_contacts)

    def snapshot(self) -> dict[str, Any]:
        return {str(group): part for group, part in enumerate(self._everywhere(BatchEnv.snapshot))}

    def restore(self, snapshot: dict[str, Any]) -> None:
        parts = [(snapshot[str(group)],) for group in range(len(self._rows))]
        self._groups.call(BatchEnv.restore, parts)

    def close(self) -> None:
        self._groups.close()

    def _shares(self, action: Array) -> list[Array]:
        shape = (self.count, len(self.local.arm.home))
        if action.shape != shape or not np.isfinite(action).all():
            found = "NaN or infinity" if action.shape == shape else action.shape
            raise PgArmError(f"Actions must be finite, of shape {shape}; got {found}.")
        return [action[rows] for rows in self._rows]

    def _everywhere(self, method: Callable[..., Any], *arguments: Any) -> list[Any]:
        return self._groups.call(method, len(self._rows) * [arguments])

    def _drawing(
        self, method: Callable[..., Any], shares: list[Any], rng: np.random.Generator
    ) -> list[Any]:
        """Each group gets its share, and random numbers of its own that follow from `rng`."""
        if len(shares) == 1:
            return [method(self.local, shares[0], rng)]
        seeds = [rng.integers(2**63) for _ in shares[1:]]
        streams = [*map(np.random.default_rng, seeds), rng]
        return self._groups.call(method, list(zip(shares, streams, strict=True)))


def _as_one(results: Sequence[StepResult]) -> StepResult:
    if len(results) == 1:
        return results[0]
    *columns, infos = zip(*results, strict=True)
    observation, reward, terminated, truncated = map(np.concatenate, columns)
    return StepResult(observation, reward, terminated, truncated, joined(*infos))
