"""The Gymnasium environments: two thin faces of one batch of episodes."""

import contextlib
import copy
import sys
from collections.abc import Iterable, Sequence
from types import FrameType
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_envs.env.sampler import joined, rows_of
from pg_arm_envs.env.sharded import ShardedEnv
from pg_arm_envs.env.step_result import StepResult
from pg_arm_envs.gym_base import RENDER_MODES, ArmEnvBase
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.tasks.protocol import EpisodeSpecs


class ArmEnv(ArmEnvBase, gymnasium.Env[Array, Array]):
    """One arm."""

    metadata: ClassVar = {"render_modes": RENDER_MODES, "render_fps": 30}  # type: ignore[misc]

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        hz = keywords.get("control_hz", EnvSettings.control_hz)
        seconds = _time_limit_asked_of_make(sys._getframe(1)) / hz
        keywords.setdefault("episode_seconds", max(seconds, EnvSettings.episode_seconds))
        self._open(1, 1, render_mode, **keywords)
        self.observation_space, self.action_space = self._spaces()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        observation, error = self._begin(self._fixed(options), self.np_random)
        self._view.follow()
        return observation[0], {"error": float(error[0])}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self._require_reset()
        observation, reward, terminated, truncated, info = self.episodes.step(
            np.asarray(action)[None], self.np_random
        )
        self._view.follow()
        own_info = {name: values.item() for name, values in info.items()}
        return observation[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), own_info

    def render(self) -> Any:
        return self._view.picture(0)

    def close(self) -> None:
        self._release()


class ArmVectorEnv(ArmEnvBase, VectorEnv[Array, Array, Array]):
    """Many arms, stepped together.

    Args:
        workers: Processes that simulate, counting this one.
        autoreset_mode: Gymnasium's NEXT_STEP or SAME_STEP.
        max_episode_steps: In place of `episode_seconds`.
    """

    metadata: ClassVar = ArmEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(
        self,
        num_envs: int = 1,
        workers: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        self._mode = AutoresetMode(autoreset_mode)
        if self._mode is AutoresetMode.DISABLED:
            raise PgArmError("autoreset_mode must be NEXT_STEP or SAME_STEP.")
        if max_episode_steps:
            hz = keywords.get("control_hz", EnvSettings.control_hz)
            keywords["episode_seconds"] = max_episode_steps / hz
        self._open(num_envs, workers, render_mode, **keywords)
        self.metadata["autoreset_mode"] = self._mode
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = self._spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._ended = np.zeros(num_envs, bool)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """With a list of seeds, each arm gets the start and goal that `ArmEnv` draws from its seed.

        The option `reset_mask`, an array of bools, resets only those arms.
        """
        options, seeds = dict(options or {}), None
        if isinstance(seed, Iterable):
            seeds = [None if each is None else int(each) for each in seed]
            require(
                len(seeds) == self.num_envs, "The number of seeds", len(seeds), str(self.num_envs)
            )
            if given := [each for each in seeds if each is not None]:
                self.np_random = np.random.default_rng(given)
        else:
            super().reset(seed=seed)
        if (mask := options.pop("reset_mask", None)) is not None:
            require(not options, "With reset_mask, the other options", options, "left out")
            return self._reset_some(np.asarray(mask))
        fixed = self._fixed(options)
        if seeds:
            fixed = self._drawn_by_seed(seeds, fixed)
        observation, error = self._begin(fixed, self.np_random)
        self._latest, self._ended[:] = observation.copy(), False
        self._view.follow()
        return observation, _masked({"error": error}, ~self._ended)

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        self._require_reset()
        next_step = self._mode is AutoresetMode.NEXT_STEP
        step = self._step_resetting_later if next_step else self._step_resetting_at_once
        observation, reward, terminated, truncated, info = step(np.asarray(actions))
        self._latest = observation.copy()
        self._view.follow()
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        return tuple(map(self._view.picture, range(self.num_envs)))

    def close_extras(self, **_: Any) -> None:
        self._release()

    def _reset_some(self, mask: Array) -> tuple[Array, dict[str, Any]]:
        holds = mask.dtype == bool and mask.shape == (self.num_envs,)
        require(holds, "reset_mask", mask, f"an array of {self.num_envs} bools")
        if mask.all():
            return self.reset()
        self._require_reset()
        self._latest[mask] = self.episodes.reset(np.flatnonzero(mask), self.np_random)
        self._ended[mask] = False
        return self._latest.copy(), {}

    def _drawn_by_seed(self, seeds: list[int | None], fixed: EpisodeSpecs) -> EpisodeSpecs:
        specs, drawing = [], ShardedEnv(*self._made_from[:3], count=1, worth_compiling=False)
        with contextlib.closing(drawing) as single:
            for row, seed in enumerate(seeds):
                rng = self.np_random if seed is None else np.random.default_rng(seed)
                single.begin(rows_of(fixed, slice(row, row + 1)), rng)
                specs.append(copy.deepcopy(single.glimpse(0)[1]))
        return joined(*specs)

    def _step_resetting_later(self, actions: Array) -> StepResult:
        observation, *paid_and_ends, figures = self.episodes.step(actions, self.np_random)
        live = ~self._ended
        if len(rows := np.flatnonzero(self._ended)):
            observation[rows] = self.episodes.reset(rows, self.np_random)
        reward, terminated, truncated = (values * live for values in paid_and_ends)
        self._ended = terminated | truncated
        info = _masked({name: values * live for name, values in figures.items()}, live)
        return StepResult(observation, reward, terminated, truncated, info)

    def _step_resetting_at_once(self, actions: Array) -> StepResult:
        result, onward = self.episodes.advance(actions, self.np_random)
        info = _masked(result.info, np.ones(self.num_envs, bool))
        if (ended := result.terminated | result.truncated).any():
            final = np.full(self.num_envs, None)
            for row in np.flatnonzero(ended):
                final[row] = result.observation[row]
            info |= _masked({"final_obs": final, "final_info": _masked(result.info, ended)}, ended)
        return result._replace(observation=onward, info=info)


def _time_limit_asked_of_make(caller: FrameType) -> int:
    """The `max_episode_steps` of `gymnasium.make`, if that is the caller; else 0.

    `make` hands the number to its TimeLimit wrapper alone, which cannot lengthen an episode. And
    registering a limit, as most environments do, would cut `episode_seconds` short instead.
    """
    if caller.f_code is not gymnasium.make.__code__:
        return 0
    spec = caller.f_locals.get("env_spec")
    return caller.f_locals["max_episode_steps"] or getattr(spec, "max_episode_steps", 0) or 0


def _masked(info: dict[str, Any], present: Array) -> dict[str, Any]:
    """`info` with Gymnasium's masks, which say which environments have each entry."""
    return info | {f"_{name}": present.copy() for name in info}
