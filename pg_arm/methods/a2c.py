"""Advantage actor–critic: one step up ∇log π · A, for each short rollout."""

from dataclasses import dataclass

from pg_arm.learning.advantages import compute_advantages, value_loss
from pg_arm.learning.estimators import policy_gradient_loss
from pg_arm.learning.method import Iteration, MethodSettings
from pg_arm.learning.networks import Mlp, Optimiser
from pg_arm.learning.policies import GaussianPolicy, stochastic_policy
from pg_arm.vec_env.protocol import Spaces


@dataclass(frozen=True, kw_only=True)
class Settings(MethodSettings):
    rollout: int
    gae_lambda: float
    initial_std: float = 0.5
    entropy_bonus: float = 0.0


ARM_DEFAULTS = Settings(
    steps=200_000, envs=128, rollout=4, hidden=(128, 128),
    learning_rate=2e-3, gae_lambda=0.7, coarse_share=0.9, model_share=0.9, failure_share=0.3,
)  # fmt: skip
OTHER_DEFAULTS = Settings(
    steps=400_000, envs=16, rollout=8,
    learning_rate=2e-3, gae_lambda=0.8, discount=0.9, normalise=True,
)  # fmt: skip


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
        observation, action, advantage, target, explained = compute_advantages(
            steps, self.critic, settings.gae_lambda
        )
        if isinstance(self.actor, GaussianPolicy):
            mean = self.actor.forward(observation)
            loss = policy_gradient_loss(self.actor.log_density(mean, action), advantage)
            loss = loss + self.actor.bounds_loss(mean)
        else:
            loss = policy_gradient_loss(self.actor.log_probability(observation, action), advantage)
        if settings.entropy_bonus:
            loss = loss - settings.entropy_bonus * self.actor.entropy(observation)
        return {
            "actor_loss": self.actor_optimiser.step(loss),
            "critic_loss": self.critic_optimiser.step(value_loss(self.critic, observation, target)),
            "explained_variance": explained,
        }
