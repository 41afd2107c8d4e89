"""Twin delayed DDPG: the deterministic policy gradient, with three guards against inflated Q."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from pg_arm.learning.action_values import td_loss
from pg_arm.learning.collector import Transitions
from pg_arm.learning.method import Iteration
from pg_arm.learning.networks import Mlp, Optimiser, QEnsemble, Target
from pg_arm.learning.policies import OUTPUT_GAIN
from pg_arm.learning.replay import ReplayBuffer, ReplaySettings
from pg_arm.vec_env.protocol import Spaces

REFUSES = {
    "discrete": "it follows the slope of Q in the action, and choices have none. Use ppo or dqn."
}


@dataclass(frozen=True, kw_only=True)
class Settings(ReplaySettings):
    noise: float = 0.2
    critics: ClassVar[int] = 2
    actor_delay: ClassVar[int] = 2
    target_noise: ClassVar[float] = 0.2


ARM_DEFAULTS = Settings(
    steps=80_000, envs=64, updates=3, warmup=5000, hidden=(128, 128),
    learning_rate=1e-3, discount=0.98, noise=0.3, coarse_share=0.9, model_share=0.9,
)  # fmt: skip
OTHER_DEFAULTS = Settings(
    steps=20_000, envs=4, updates=4, batch=128, learning_rate=2e-3, discount=0.98, target_rate=0.02
)


def deterministic_gradient_loss(critic: nn.Module, actor: nn.Module, observation: Tensor) -> Tensor:
    """−E[Q(s, μ(s))], whose gradient is −E[∇ₐQ(s, a) ∇μ(s)]."""
    values: Tensor = critic(observation, actor(observation))
    return -values[0].mean()


class Learner:
    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        self.settings, self.replay = settings, ReplayBuffer(spaces, settings)
        sizes = (spaces.observations, spaces.actions, settings.hidden)
        self.actor = nn.Sequential(Mlp(sizes[0], settings.hidden, sizes[1], OUTPUT_GAIN), nn.Tanh())
        self.critic = QEnsemble(*sizes, settings.critics)
        self.target_actor = Target(self.actor, settings.target_rate)
        self.target_critic = Target(self.critic, settings.target_rate)
        self.actor_optimiser = Optimiser(self.actor.parameters(), settings.learning_rate)
        self.critic_optimiser = Optimiser(self.critic.parameters(), settings.learning_rate)

    def iterate(self, iteration: Iteration) -> dict[str, float]:
        return self.replay.collect_and_update(iteration.collector, self._explore, self._update)

    def _explore(self, observation: Tensor) -> Tensor:
        action: Tensor = self.actor(observation)
        return (action + self.settings.noise * torch.randn_like(action)).clamp(-1, 1)

    def _update(self, steps: Transitions) -> dict[str, float]:
        value = self.critic.forward(steps.observation, steps.action)
        loss = td_loss(value, steps, self._next_value(steps.next_observation))
        metrics = {"critic_loss": self.critic_optimiser.step(loss)}
        if self.replay.updates % self.settings.actor_delay == 0:
            loss = deterministic_gradient_loss(self.critic, self.actor, steps.observation)
            metrics["actor_loss"] = self.actor_optimiser.step(loss)
            self.target_actor.soft_update()
            self.target_critic.soft_update()
        return metrics

    def _next_value(self, next_observation: Tensor) -> Tensor:
        """minᵢ Q′ᵢ(s′, μ′(s′) + ε). With target policy smoothing, a narrow peak counts little."""
        action = self.target_actor.forward(next_observation)
        if std := self.settings.target_noise:
            action = (action + (std * torch.randn_like(action)).clamp(-0.5, 0.5)).clamp(-1, 1)
        return self.target_critic.forward(next_observation, action).amin(0)
