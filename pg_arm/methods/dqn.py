"""Deep Q-learning: no policy network, only Q and its arg max."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from pg_arm.learning.action_values import discrete_td_loss
from pg_arm.learning.collector import Transitions
from pg_arm.learning.method import Iteration
from pg_arm.learning.networks import Mlp, Optimiser, Target
from pg_arm.learning.replay import ReplayBuffer, ReplaySettings
from pg_arm.vec_env.protocol import Spaces

REFUSES = {
    "continuous": "it acts by the arg max of Q over a list of actions, and continuous ones, such "
    "as an arm's joint angles, cannot be listed. Use ppo, sac or td3."
}
EXPLORING_SHARE = 0.2  # of the run, over which ε falls from 1


@dataclass(frozen=True, kw_only=True)
class Settings(ReplaySettings):
    noise: float = 0.1


OTHER_DEFAULTS = Settings(
    steps=80_000, envs=8, updates=2, batch=128, learning_rate=4e-3, discount=0.98, target_rate=0.1
)
ARM_DEFAULTS = OTHER_DEFAULTS


class Greedy(nn.Module):
    """arg maxₐ Q(s, a)."""

    def __init__(self, spaces: Spaces, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.values = Mlp(spaces.observations, hidden, spaces.actions)

    def forward(self, observation: Tensor) -> Tensor:
        return self.values.forward(observation).argmax(-1)


class Learner:
    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        self.settings, self.replay, self._actions = (
            settings,
            ReplayBuffer(spaces, settings),
            spaces.actions,
        )
        self.actor = Greedy(spaces, settings.hidden)
        self.target = Target(self.actor.values, settings.target_rate)
        self.optimiser = Optimiser(self.actor.parameters(), settings.learning_rate, max_norm=10.0)

    def iterate(self, iteration: Iteration) -> dict[str, float]:
        epsilon = max(1 - iteration.progress / EXPLORING_SHARE, self.settings.noise)
        return self.replay.collect_and_update(
            iteration.collector, partial(self._explore, epsilon), self._update
        )

    def _explore(self, epsilon: float, observation: Tensor) -> Tensor:
        best = self.actor.forward(observation)
        return torch.where(
            torch.rand(len(best)) < epsilon, torch.randint_like(best, self._actions), best
        )

    def _update(self, steps: Transitions) -> dict[str, float]:
        loss = self.optimiser.step(discrete_td_loss(self.actor.values, self.target, steps))
        self.target.soft_update()
        return {"critic_loss": loss}
