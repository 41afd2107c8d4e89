"""Proximal policy optimisation: several passes over a rollout, near the policy that made it."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import TypeVar

import torch
from torch import Tensor

from pg_arm.learning.advantages import AdvantageBatch, compute_advantages, value_loss
from pg_arm.learning.collector import Transitions
from pg_arm.learning.method import Iteration, MethodSettings
from pg_arm.learning.networks import Mlp, Optimiser
from pg_arm.learning.policies import stochastic_policy
from pg_arm.vec_env.protocol import Spaces

# In smaller batches, two threads mostly wait for each other's hold on the interpreter.
THREADED_BATCH = 512
Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class Settings(MethodSettings):
    rollout: int
    epochs: int
    batch: int
    gae_lambda: float
    initial_std: float = 0.5
    clip: float = 0.2
    entropy_bonus: float = 0.0


ARM_DEFAULTS = Settings(
    steps=150_000, envs=256, rollout=8, epochs=2, batch=1024, hidden=(128, 128),
    learning_rate=4e-3, gae_lambda=0.6, coarse_share=0.9, model_share=0.9, failure_share=0.4,
)  # fmt: skip
# With steps to spare, longer rollouts learn the detours that the last few percent need.
LONG_ARM_DEFAULTS = replace(ARM_DEFAULTS, rollout=16, epochs=3, learning_rate=2e-3, gae_lambda=0.85)
# Finding a way through clutter takes millions of steps, most of which can be coarse.
SCENE_DEFAULTS = replace(
    ARM_DEFAULTS, envs=512, rollout=16, hidden=(256, 128, 128), learning_rate=1e-3, batch=2048,
    gae_lambda=0.9, discount=0.994, coarse_share=0.97, model_share=0.985, failure_share=0.3,
)  # fmt: skip
OTHER_DEFAULTS = Settings(
    steps=100_000, envs=16, rollout=64, epochs=10, batch=256,
    learning_rate=2e-3, gae_lambda=0.9, discount=0.95, normalise=True,
)  # fmt: skip


def clipped_surrogate_loss(ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """−E[min(ρ A, clip(ρ, 1 − ε, 1 + ε) A)], where ρ = π(a | s) / π_old(a | s)."""
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()


class Learner:
    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        self.settings = settings
        self.actor = stochastic_policy(spaces, settings.hidden, settings.initial_std)
        self.critic = Mlp(spaces.observations, settings.hidden, 1)
        self.actor_optimiser = Optimiser(
            self.actor.parameters(), settings.learning_rate, max_norm=1.0
        )
        self.critic_optimiser = Optimiser(self.critic.parameters(), settings.learning_rate)

    def iterate(self, iteration: Iteration) -> dict[str, float]:
        settings = self.settings
        steps = iteration.collector.rollout(self.actor.sample, settings.rollout)
        executor = iteration.executor if settings.batch >= THREADED_BATCH else None
        old = _submitted(executor, partial(self._log_probability, steps.flat()))
        rollout = compute_advantages(steps, self.critic, settings.gae_lambda)
        orders = [torch.randperm(len(rollout.action)) for _ in range(settings.epochs)]
        batches = [rows for order in orders for rows in order.split(settings.batch)]

        critic_loss = _submitted(executor, partial(self._fit_critic, rollout, batches))
        metrics = self._improve_actor(rollout, old(), batches)
        return metrics | {
            "critic_loss": critic_loss(),
            "explained_variance": rollout.explained_variance,
        }

    @torch.no_grad()
    def _log_probability(self, steps: Transitions) -> Tensor:
        return self.actor.log_probability(steps.observation, steps.action)

    def _improve_actor(
        self, rollout: AdvantageBatch, old: Tensor, batches: list[Tensor]
    ) -> dict[str, float]:
        settings, losses = self.settings, []
        for rows in batches:
            observation = rollout.observation[rows]
            log_ratio = self.actor.log_probability(observation, rollout.action[rows]) - old[rows]
            ratio = log_ratio.exp()
            loss = clipped_surrogate_loss(ratio, rollout.advantage[rows], settings.clip)
            if settings.entropy_bonus:
                loss = loss - settings.entropy_bonus * self.actor.entropy(observation)
            losses.append(self.actor_optimiser.step(loss))
        with torch.no_grad():
            return {
                "actor_loss": fmean(losses),
                "entropy": self.actor.entropy(observation).item(),
                "kl": (ratio - 1 - log_ratio).mean().item(),
                "clip_fraction": ((ratio - 1).abs() > settings.clip).float().mean().item(),
            }

    def _fit_critic(self, rollout: AdvantageBatch, batches: list[Tensor]) -> float:
        observation, target = rollout.observation, rollout.value_target
        losses = (value_loss(self.critic, observation[rows], target[rows]) for rows in batches)
        return fmean(map(self.critic_optimiser.step, losses))


def _submitted(executor: Executor | None, job: Callable[[], Result]) -> Callable[[], Result]:
    """What gives the job's result. With an executor, it begins at once, on the other core."""
    return executor.submit(job).result if executor else job
