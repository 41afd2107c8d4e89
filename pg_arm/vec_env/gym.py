"""Any Gymnasium environment."""

from collections.abc import Callable, Iterable
from typing import Any

import gymnasium
import numpy as np

from pg_arm.vec_env.spaces import SpaceAdapter
from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_envs.env.step_result import StepResult

MakeEnv = Callable[[], gymnasium.Env[Any, Any]]
MAX_EPISODE_STEPS = 10_000  # for environments that set no limit of their own


def env_maker(env: str | MakeEnv) -> MakeEnv:
    """A function that makes `env`, with episodes that are sure to end."""

    def make() -> gymnasium.Env[Any, Any]:
        try:
            made = gymnasium.make(env) if isinstance(env, str) else env()
        except (gymnasium.error.Error, ImportError) as error:
            raise PgArmError(f"Cannot make the environment {env}: {error}") from error
        limited = made.spec and made.spec.max_episode_steps
        return made if limited else gymnasium.wrappers.TimeLimit(made, MAX_EPISODE_STEPS)

    return make


class GymVecEnv:
    """An environment cannot be saved without pickling it, so a snapshot holds each running
    episode's seed and actions, and restoring plays them again."""

    ticks_per_step = 1

    def __init__(self, make_env: MakeEnv, count: int) -> None:
        self._envs = [make_env() for _ in range(count)]
        self.adapter = SpaceAdapter.of(self._envs[0])
        self.count, self.spaces = count, self.adapter.spaces
        self._seeds = [0] * count
        self._actions: list[list[Any]] = [[] for _ in range(count)]
        self._latest: list[Any] = [None] * count
        self._infos: list[dict[str, Any]] = [{}] * count

    def prepare(self, progress: float) -> bool:
        return False

    def restart(self, rng: np.random.Generator) -> Array:
        return self._renewed(range(self.count), rng)

    def advance(self, action: Array, rng: np.random.Generator) -> tuple[StepResult, Array]:
        results = [self._act(*pair) for pair in enumerate(self.adapter.env_action(action))]
        reward, terminated, truncated = np.array(results, float).T
        result = StepResult(self._flat(self._latest), reward, terminated > 0, truncated > 0, {})
        ended = np.flatnonzero(terminated + truncated).tolist()
        return result, self._renewed(ended, rng) if ended else result.observation

    def scores(self, result: StepResult, row: int) -> dict[str, float] | None:
        info = self._infos[row]
        return {"success": float(info["is_success"])} if "is_success" in info else {}

    def snapshot(self) -> dict[str, Any]:
        actions = {str(row): np.array(actions) for row, actions in enumerate(self._actions)}
        return {
            "seeds": list(self._seeds),
            "actions": actions,
            "latest": self._flat(self._latest),
            "adapter": {
                name: part for name, part in vars(self.adapter).items() if name != "spaces"
            },
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        for row, seed in enumerate(snapshot["seeds"]):
            self._begin(row, seed)
            for action in snapshot["actions"][str(row)]:
                self._act(row, action)
        if not np.array_equal(self._flat(self._latest), snapshot["latest"]):
            raise PgArmError(
                "The environment does not repeat itself from a seed, so this run cannot be "
                "resumed exactly. `pg-arm export` still gives the policy that it has reached."
            )

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _renewed(self, rows: Iterable[int], rng: np.random.Generator) -> Array:
        for row in rows:
            self._begin(row, int(rng.integers(2**31)))
        return self._flat(self._latest)

    def _begin(self, row: int, seed: int) -> None:
        self._seeds[row], self._actions[row] = seed, []
        self._latest[row], _ = self._envs[row].reset(seed=seed)

    def _act(self, row: int, action: Any) -> tuple[float, bool, bool]:
        self._actions[row].append(action)
        given = int(action) if self.spaces.discrete else action.copy()
        self._latest[row], reward, *ends, self._infos[row] = self._envs[row].step(given)
        return float(reward), bool(ends[0]), bool(ends[1])

    def _flat(self, observations: list[Any]) -> Array:
        return np.asarray(self.adapter.flat_observation(float32(observations)))
