"""REINFORCE: one step up a Monte Carlo estimate of the gradient, for each batch of episodes."""

from dataclasses import dataclass
from statistics import fmean

import torch

from pg_arm.learning.advantages import value_loss
from pg_arm.learning.collector import Trajectories
from pg_arm.learning.estimators import (
    action_weights,
    log_probabilities,
    policy_gradient_loss,
    reward_to_go,
    trajectory_return,
)
from pg_arm.learning.method import Iteration, MethodSettings
from pg_arm.learning.networks import Mlp, Optimiser
from pg_arm.learning.policies import stochastic_policy
from pg_arm.settings import Baseline, Returns
from pg_arm.vec_env.protocol import Spaces

CRITIC_STEPS = 4  # gradient steps on each batch of episodes, each on its own share


@dataclass(frozen=True, kw_only=True)
class Settings(MethodSettings):
    returns: Returns = "to-go"
    baseline: Baseline = "value"
    initial_std: float = 0.5


ARM_DEFAULTS = Settings(
    steps=200_000, envs=32, learning_rate=3e-3, coarse_share=0.9, model_share=0.9
)
OTHER_DEFAULTS = Settings(steps=300_000, envs=8, learning_rate=5e-3, normalise=True)


class Learner:
    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        self.settings = settings
        self.actor = stochastic_policy(spaces, settings.hidden, settings.initial_std)
        self.critic = Mlp(spaces.observations, settings.hidden, 1)
        self.actor_optimiser = Optimiser(self.actor.parameters(), settings.learning_rate)
        self.critic_optimiser = Optimiser(self.critic.parameters(), settings.learning_rate)

    def iterate(self, iteration: Iteration) -> dict[str, float]:
        episodes = iteration.collector.episodes(self.actor.sample)
        metrics = {
            "objective": trajectory_return(episodes).mean().item(),
            "actor_loss": self.actor_optimiser.step(self.actor_loss(episodes)),
        }
        # Only now: a critic that had seen these returns would be a biased baseline for them.
        if self.settings.baseline == "value":
            metrics["critic_loss"] = self.fit_critic(episodes)
        return metrics

    def actor_loss(self, episodes: Trajectories) -> torch.Tensor:
        returns, baseline = self.settings.returns, self.settings.baseline
        weight = action_weights(episodes, returns, baseline, self.actor, self.critic)
        return policy_gradient_loss(log_probabilities(self.actor, episodes), weight)

    def fit_critic(self, episodes: Trajectories) -> float:
        observation = episodes.steps.observation[episodes.alive]
        target = reward_to_go(episodes)[episodes.alive]
        batches = torch.randperm(max(len(target), CRITIC_STEPS)) % len(target)
        losses = (
            value_loss(self.critic, observation[rows], target[rows])
            for rows in batches.tensor_split(CRITIC_STEPS)
        )
        return fmean(map(self.critic_optimiser.step, losses))
