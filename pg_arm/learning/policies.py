"""Policies π(a | s). Calling one gives its most likely action, which is what gets exported."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional

from pg_arm.learning.networks import Mlp
from pg_arm.vec_env.protocol import Spaces

LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)
OUTPUT_GAIN = 0.01  # A new policy's mean is then near zero in every state.


def gaussian_log_density(standardised: Tensor, log_std: Tensor) -> Tensor:
    """log N(a; μ, σ) of independent actions, given (a − μ) / σ."""
    return -(0.5 * standardised.square() + (log_std + LOG_SQRT_2PI)).sum(-1)


class GaussianPolicy(nn.Module):
    """a ~ N(μ(s), σ), with one learned σ an action. The environment clips a to ±1."""

    def __init__(self, spaces: Spaces, hidden: Sequence[int], initial_std: float) -> None:
        super().__init__()
        self.mean = Mlp(spaces.observations, hidden, spaces.actions, OUTPUT_GAIN)
        self.log_std = nn.Parameter(torch.full((spaces.actions,), math.log(initial_std)))

    def forward(self, observation: Tensor) -> Tensor:
        return self.mean.forward(observation)

    def sample(self, observation: Tensor) -> Tensor:
        mean = self.forward(observation)
        return torch.addcmul(mean, self.log_std.exp(), torch.randn_like(mean))

    def draw(self, observation: Tensor, count: int) -> Tensor:
        """`count` actions for each observation, (count, batch, actions)."""
        mean = self.forward(observation)
        return torch.addcmul(mean, self.log_std.exp(), torch.randn(count, *mean.shape))

    def log_probability(self, observation: Tensor, action: Tensor) -> Tensor:
        return self.log_density(self.forward(observation), action)

    def log_density(self, mean: Tensor, action: Tensor) -> Tensor:
        return gaussian_log_density((action - mean) / self.log_std.exp(), self.log_std)

    def entropy(self, observation: Tensor) -> Tensor:
        return (self.log_std + (LOG_SQRT_2PI + 0.5)).sum()

    def bounds_loss(self, mean: Tensor) -> Tensor:
        """A penalty on a mean past ±1. Its draws are all clipped alike, so none could fetch it."""
        return functional.softshrink(mean, 1.0).square().sum() / len(mean)


class SoftmaxPolicy(nn.Module):
    """π(a | s) ∝ exp(score(s, a)), for discrete actions."""

    def __init__(self, spaces: Spaces, hidden: Sequence[int]) -> None:
        super().__init__()
        self.scores = Mlp(spaces.observations, hidden, spaces.actions, OUTPUT_GAIN)

    def forward(self, observation: Tensor) -> Tensor:
        return self.scores.forward(observation).argmax(-1)

    def sample(self, observation: Tensor) -> Tensor:
        # The largest score under Gumbel noise is a draw from the softmax.
        scores = self.scores.forward(observation)
        return (scores - torch.empty_like(scores).exponential_().log()).argmax(-1)

    def log_probabilities(self, observation: Tensor) -> Tensor:
        return self.scores.forward(observation).log_softmax(-1)

    def log_probability(self, observation: Tensor, action: Tensor) -> Tensor:
        return self.log_probabilities(observation).gather(-1, action[..., None]).squeeze(-1)

    def entropy(self, observation: Tensor) -> Tensor:
        log_probabilities = self.log_probabilities(observation)
        return -(log_probabilities.exp() * log_probabilities).sum(-1).mean()


class SquashedGaussianPolicy(nn.Module):
    """a = tanh(μ(s) + σ(s) ε): bounded, and differentiable in the weights for a given ε."""

    def __init__(self, spaces: Spaces, hidden: Sequence[int]) -> None:
        super().__init__()
        self.head = Mlp(spaces.observations, hidden, 2 * spaces.actions, OUTPUT_GAIN)
        self._actions = spaces.actions

    def forward(self, observation: Tensor) -> Tensor:
        return self.head.forward(observation)[:, : self._actions].tanh()

    def sample(self, observation: Tensor) -> Tensor:
        return self._unsquashed(observation)[0].tanh()

    def sample_with_log_probability(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        raw, noise, log_std = self._unsquashed(observation)
        log_slope = 2 * (math.log(2) - raw - functional.softplus(-2 * raw))  # log(1 − tanh²)
        return raw.tanh(), gaussian_log_density(noise, log_std + log_slope)

    def _unsquashed(self, observation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        mean, log_std = self.head.forward(observation).chunk(2, dim=-1)
        noise, log_std = torch.randn_like(mean), log_std.clamp(-10, 2)
        return torch.addcmul(mean, log_std.exp(), noise), noise, log_std


StochasticPolicy: TypeAlias = GaussianPolicy | SoftmaxPolicy


def stochastic_policy(spaces: Spaces, hidden: Sequence[int], std: float) -> StochasticPolicy:
    return SoftmaxPolicy(spaces, hidden) if spaces.discrete else GaussianPolicy(spaces, hidden, std)
