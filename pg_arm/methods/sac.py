"""Soft actor–critic: an off-policy Gaussian actor, rewarded for its entropy too."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from pg_arm.learning.action_values import td_loss
from pg_arm.learning.collector import Transitions
from pg_arm.learning.method import Iteration
from pg_arm.learning.networks import Optimiser, QEnsemble, Target
from pg_arm.learning.policies import SquashedGaussianPolicy
from pg_arm.learning.replay import ReplayBuffer, ReplaySettings
from pg_arm.vec_env.protocol import Spaces
from pg_arm_deploy.base.checks import require

REFUSES = {"discrete": "it differentiates through the action that it draws. Use ppo or dqn."}


@dataclass(frozen=True, kw_only=True)
class Settings(ReplaySettings):
    entropy_bonus: float  # α at the start; it is then learned.

    def __post_init__(self) -> None:
        require(self.entropy_bonus > 0, "sac's tuning.entropy_bonus", self.entropy_bonus, "above 0")


ARM_DEFAULTS = Settings(
    steps=80_000, envs=64, updates=3, warmup=5000, hidden=(128, 128),
    learning_rate=2e-3, target_rate=0.02, discount=0.98, entropy_bonus=0.02,
    coarse_share=0.9, model_share=0.9,
)  # fmt: skip
OTHER_DEFAULTS = Settings(
    steps=20_000, envs=4, updates=4, batch=128, learning_rate=2e-3, discount=0.98, entropy_bonus=0.2
)


def soft_value(values: Tensor, log_probability: Tensor, temperature: float) -> Tensor:
    """minᵢ Qᵢ(s, a) − α log π(a | s)."""
    return values.amin(0) - temperature * log_probability


def temperature_loss(log_temperature: Tensor, entropy: float, target_entropy: float) -> Tensor:
    """log α · (H − H_target): α rises while the policy is surer than it should be."""
    return log_temperature.sum() * (entropy - target_entropy)


class Learner:
    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        self.replay, self._target_entropy = ReplayBuffer(spaces, settings), -float(spaces.actions)
        self.actor = SquashedGaussianPolicy(spaces, settings.hidden)
        self.critic = QEnsemble(spaces.observations, spaces.actions, settings.hidden, count=2)
        self.target = Target(self.critic, settings.target_rate)
        self.temperature = nn.ParameterDict(
            {"log": torch.tensor([math.log(settings.entropy_bonus)])}
        )
        parameters = (*self.actor.parameters(), *self.temperature.parameters())
        self.actor_optimiser = Optimiser(parameters, settings.learning_rate)
        self.critic_optimiser = Optimiser(self.critic.parameters(), settings.learning_rate)

    def iterate(self, iteration: Iteration) -> dict[str, float]:
        return self.replay.collect_and_update(iteration.collector, self.actor.sample, self._update)

    def _update(self, steps: Transitions) -> dict[str, float]:
        log_temperature = self.temperature["log"]
        temperature = log_temperature.exp().item()
        with torch.no_grad():
            action, log_probability = self.actor.sample_with_log_probability(steps.next_observation)
            next_values = self.target.forward(steps.next_observation, action)
        value = self.critic.forward(steps.observation, steps.action)
        next_value = soft_value(next_values, log_probability, temperature)
        critic_loss = self.critic_optimiser.step(td_loss(value, steps, next_value))
        self.target.soft_update()

        action, log_probability = self.actor.sample_with_log_probability(steps.observation)
        values, entropy = (
            self.critic.forward(steps.observation, action),
            -log_probability.mean().item(),
        )
        loss = -soft_value(values, log_probability, temperature).mean()
        # The two losses share no parameter, so one step serves both.
        self.actor_optimiser.step(
            loss + temperature_loss(log_temperature, entropy, self._target_entropy)
        )
        return {
            "actor_loss": loss.item(),
            "critic_loss": critic_loss,
            "entropy": entropy,
            "temperature": temperature,
        }
