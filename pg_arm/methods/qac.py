"""Q actor–critic: the policy gradient theorem, ∇J = E[∇log π(a | s) Q(s, a)], with Q learned."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pg_arm.learning.action_values import discrete_td_loss, double_q_value, td_loss
from pg_arm.learning.collector import Transitions
from pg_arm.learning.estimators import mean_baseline, policy_gradient_loss
from pg_arm.learning.method import Iteration
from pg_arm.learning.networks import Mlp, Optimiser, QEnsemble, Target
from pg_arm.learning.policies import GaussianPolicy, SoftmaxPolicy, stochastic_policy
from pg_arm.learning.replay import ReplayBuffer, ReplaySettings
from pg_arm.settings import Baseline
from pg_arm.vec_env.protocol import Spaces
from pg_arm_deploy.base.checks import require_one_of

DRAWS = 4  # actions tried in each state, for the arg max and for the gradient


@dataclass(frozen=True, kw_only=True)
class Settings(ReplaySettings):
    baseline: Baseline = "mean"
    initial_std: float = 0.5
    entropy_bonus: float = 0.01

    def __post_init__(self) -> None:
        require_one_of("qac's tuning.baseline", self.baseline, ("none", "mean"))


ARM_DEFAULTS = Settings(
    steps=80_000, envs=64, updates=2, warmup=5000, hidden=(128, 128),
    learning_rate=1e-3, discount=0.98, coarse_share=0.9, model_share=0.9,
)  # fmt: skip
OTHER_DEFAULTS = Settings(
    steps=30_000, envs=4, updates=2, batch=128, learning_rate=1e-3, discount=0.98
)


def exact_gradient_loss(log_probabilities: Tensor, values: Tensor) -> Tensor:
    """−E_s[Σₐ π(a | s) log π(a | s) Q(s, a)], only the log differentiated; (batch, actions)."""
    return policy_gradient_loss(log_probabilities.T, (log_probabilities.exp() * values).T)


def sampled_gradient_loss(log_probability: Tensor, values: Tensor, baseline: Baseline) -> Tensor:
    """−E[log π(a | s) Q(s, a)] from several draws of a in each state, (draws, batch).

    The baseline is the mean Q of the state's other draws.
    """
    weight = values - mean_baseline(values.T).T if baseline == "mean" else values
    return policy_gradient_loss(log_probability, weight / len(values))


class Learner:
    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        self.settings, self.replay = settings, ReplayBuffer(spaces, settings)
        self.actor = stochastic_policy(spaces, settings.hidden, settings.initial_std)
        self.critic = (
            Mlp(spaces.observations, settings.hidden, spaces.actions)
            if spaces.discrete
            else QEnsemble(spaces.observations, spaces.actions, settings.hidden, count=1)
        )
        self.target = Target(self.critic, settings.target_rate)
        self.actor_optimiser = Optimiser(self.actor.parameters(), settings.learning_rate)
        self.critic_optimiser = Optimiser(self.critic.parameters(), settings.learning_rate)

    def iterate(self, iteration: Iteration) -> dict[str, float]:
        return self.replay.collect_and_update(iteration.collector, self.actor.sample, self._update)

    def _update(self, steps: Transitions) -> dict[str, float]:
        critic_loss = self.critic_optimiser.step(self._critic_loss(steps))
        self.target.soft_update()
        bonus = self.settings.entropy_bonus * self.actor.entropy(steps.observation)
        actor_loss = self.actor_optimiser.step(self._actor_loss(steps.observation) - bonus)
        return {"actor_loss": actor_loss, "critic_loss": critic_loss}

    def _critic_loss(self, steps: Transitions) -> Tensor:
        if isinstance(self.critic, Mlp):
            return discrete_td_loss(self.critic, self.target, steps)
        assert isinstance(self.actor, GaussianPolicy)
        with torch.no_grad():
            # No arg max can be taken over continuous actions. The best of a few stands in.
            next_observation = steps.next_observation
            draws = self.actor.draw(next_observation, DRAWS)
            values = (
                _values_of(critic, next_observation, draws).T
                for critic in (self.critic, self.target)
            )
            next_value = double_q_value(*values)
        return td_loss(
            _values_of(self.critic, steps.observation, steps.action[None]), steps, next_value
        )

    def _actor_loss(self, observation: Tensor) -> Tensor:
        if isinstance(self.actor, SoftmaxPolicy):
            return exact_gradient_loss(
                self.actor.log_probabilities(observation), self.critic(observation)
            )
        with torch.no_grad():
            draws = self.actor.draw(observation, DRAWS)
            values = _values_of(self.critic, observation, draws)
        mean = self.actor.forward(observation)
        log_probability = self.actor.log_density(mean, draws)
        loss = sampled_gradient_loss(log_probability, values, self.settings.baseline)
        return loss + self.actor.bounds_loss(mean)


def _values_of(critic: torch.nn.Module, observation: Tensor, draws: Tensor) -> Tensor:
    """Q of `draws` (draws, batch, actions), clipped as the environment clips them."""
    values: Tensor = critic(observation.repeat(len(draws), 1), draws.flatten(0, 1).clamp(-1, 1))
    return values.view(len(draws), -1)
