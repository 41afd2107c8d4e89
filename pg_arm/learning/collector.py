"""Running a policy in a vector environment, to get transitions."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pg_arm.learning import distributed
from pg_arm.learning.normalise import RunningMeanStd
from pg_arm.vec_env.protocol import VecEnv
from pg_arm_deploy.base.arrays import Array, between, float32
from pg_arm_deploy.base.errors import PgArmError

Act = Callable[[Tensor], Tensor]


class Diverged(PgArmError):
    """A number in training is NaN or infinite."""


class Transitions(NamedTuple):
    """Steps, laid out (time, envs, …) as collected, or (batch, …) once flattened.

    Attributes:
        next_observation: What the action led to, even where the episode then ended.
        discount: The weight of the next observation's value: γ, or 0 after a termination.
            A time-out keeps γ, since the task would have gone on.
        ended: Whether the episode ended here, in either way.
    """

    observation: Tensor
    action: Tensor
    reward: Tensor
    next_observation: Tensor
    discount: Tensor
    ended: Tensor

    def flat(self) -> "Transitions":
        return Transitions(*(column.flatten(0, 1) for column in self))


class Trajectories(NamedTuple):
    """Whole episodes, (time, episodes, …). Past an end, `alive` is False and rewards are 0."""

    steps: Transitions
    alive: Tensor


class Collector:
    """Steps a vector environment, and keeps the scores of the episodes that end.

    Attributes:
        steps: How many transitions it has handed out.
        finished: One row of scores an episode, for the runner to take.
    """

    def __init__(self, env: VecEnv, discount: float, normalise: bool, seed: int) -> None:
        self.env, self._discount, self._normalise = env, discount, normalise
        self._rng = np.random.default_rng([seed, distributed.rank()])
        self.steps = 0
        self.finished: list[dict[str, float]] = []
        self._observation_stats = RunningMeanStd.empty((env.spaces.observations,))
        self._return_stats = RunningMeanStd.empty(())
        self.restart()

    def restart(self) -> None:
        """Abandon the running episodes, and begin new ones."""
        self._observation = self.env.restart(self._rng)
        self._return, self._discounted_return = np.zeros((2, self.env.count))

    @torch.no_grad()
    def rollout(self, act: Act, length: int) -> Transitions:
        """`length` steps of every environment, going on from where the last call stopped."""
        everyone = np.ones(self.env.count, bool)
        return self._stacked([self._step(act, everyone) for _ in range(length)])

    @torch.no_grad()
    def episodes(self, act: Act) -> Trajectories:
        """One whole episode of every environment."""
        self.restart()
        steps, alive = [], [np.ones(self.env.count, bool)]
        while alive[-1].any():
            steps.append(self._step(act, alive[-1]))
            alive.append(alive[-1] & ~steps[-1][-1])
        return Trajectories(self._stacked(steps), torch.from_numpy(np.stack(alive[:-1])))

    @contextlib.contextmanager
    def shared(self) -> Iterator[None]:
        """Afterwards, every rank has the steps, statistics and scores that all gathered within."""
        if distributed.count() == 1:
            yield
            return
        before = self._totals()
        yield
        gains = [now - then for now, then in zip(self._totals(), before, strict=True)]
        all_gains, finished = zip(*distributed.all_gather((gains, self.finished)), strict=True)
        self.steps, *sums = map(sum, zip(before, *all_gains, strict=True))
        self._observation_stats, self._return_stats = (
            RunningMeanStd.from_sums(np.array(each)) for each in sums
        )
        self.finished = [row for rows in finished for row in rows]

    def snapshot(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "rng": self._rng.bit_generator.state,
            "observation_stats": vars(self._observation_stats),
            "return_stats": vars(self._return_stats),
            "episodes": {
                "observation": self._observation,
                "returns": np.stack([self._return, self._discounted_return]),
                "env": self.env.snapshot(),
            },
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """If the snapshot's `episodes` are None, the ones that are running now go on."""
        self.steps, self._rng.bit_generator.state = snapshot["steps"], snapshot["rng"]
        self._observation_stats = RunningMeanStd(**snapshot["observation_stats"])
        self._return_stats = RunningMeanStd(**snapshot["return_stats"])
        if episodes := snapshot["episodes"]:
            self._observation = episodes["observation"]
            self._return, self._discounted_return = episodes["returns"]
            self.env.restore(episodes["env"])

    def _totals(self) -> list[Any]:
        return [self.steps, self._observation_stats.sums(), self._return_stats.sums()]

    def _step(self, act: Act, counted: Array) -> tuple[Array, ...]:
        observation, discount = self._observation, self._discount**self.env.ticks_per_step
        _require_finite("the environment's observation", observation)
        if self._normalise:
            self._observation_stats.add(observation)
            observation = (scale := self._observation_stats.normaliser())(observation)
        action = act(torch.from_numpy(observation)).numpy()
        _require_finite("the policy's action", action)
        result, self._observation = self.env.advance(action, self._rng)
        _require_finite("the environment's observation", result.observation)
        _require_finite("the environment's reward", result.reward)

        reward, next_observation = result.reward * counted, result.observation
        self.steps += int(np.count_nonzero(counted))
        self._return += reward
        if self._normalise:
            self._discounted_return = discount * self._discounted_return + reward
            self._return_stats.add(self._discounted_return[counted])
            reward = between(reward / math.sqrt(self._return_stats.variance + 1e-8), -10, 10)
            next_observation = scale(next_observation)

        ended = result.terminated | result.truncated
        if np.count_nonzero(ended):
            for row in np.flatnonzero(ended & counted):
                if (scores := self.env.scores(result, int(row))) is not None:
                    self.finished.append({"return": float(self._return[row]), **scores})
            self._return[ended] = self._discounted_return[ended] = 0
        discounts = float32(discount * ~result.terminated)
        return observation, action, float32(reward), next_observation, discounts, ended

    @staticmethod
    def _stacked(steps: list[tuple[Array, ...]]) -> Transitions:
        return Transitions(*(torch.from_numpy(np.array(rows)) for rows in zip(*steps, strict=True)))


def _require_finite(name: str, values: Array) -> None:
    if np.count_nonzero(np.isfinite(values)) < values.size:  # quicker than `all` for a few
        raise Diverged(f"{name} is NaN or infinite")
