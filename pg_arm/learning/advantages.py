"""Advantage estimation (GAE), with a learned state value V(s)."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pg_arm.learning import distributed
from pg_arm.learning.collector import Transitions
from pg_arm.learning.networks import Mlp


class AdvantageBatch(NamedTuple):
    """A flat rollout with standardised advantages, and the critic's targets."""

    observation: Tensor
    action: Tensor
    advantage: Tensor
    value_target: Tensor
    explained_variance: float


def td_target(steps: Transitions, next_value: Tensor) -> Tensor:
    """r + γ V(s′), without the second term after a termination."""
    return torch.addcmul(steps.reward, steps.discount, next_value)


def discounted_sums(terms: Tensor, carried: Tensor) -> Tensor:
    """xₜ = termsₜ + carriedₜ · xₜ₊₁, backwards along the first axis."""
    sums, factors = terms.numpy().copy(), carried.numpy()
    for time in reversed(range(len(sums) - 1)):
        sums[time] += factors[time] * sums[time + 1]
    return torch.from_numpy(sums)


def generalised_advantages(
    steps: Transitions, value: Tensor, next_value: Tensor, gae_lambda: float
) -> Tensor:
    """Aₜ = δₜ + γλ Aₜ₊₁, with δ = r + γ V(s′) − V(s). The sum stops where an episode ends."""
    td_errors = td_target(steps, next_value) - value
    return discounted_sums(td_errors, gae_lambda * steps.discount * ~steps.ended)


@torch.no_grad()
def compute_advantages(steps: Transitions, critic: Mlp, gae_lambda: float) -> AdvantageBatch:
    value = critic.forward(steps.observation)[..., 0]
    # Within an episode, a step's next observation is the following step's own.
    next_value, unseen = value.roll(-1, 0), steps.ended.clone()
    unseen[-1] = True
    next_value[unseen] = critic.forward(steps.next_observation[unseen])[:, 0]
    advantage = generalised_advantages(steps, value, next_value, gae_lambda).flatten()
    target = advantage + value.flatten()
    explained = 1 - float(np.var(advantage.numpy()) / (np.var(target.numpy()) + 1e-12))
    centred = advantage - distributed.all_reduce_mean(advantage.mean())
    standardised = centred / (distributed.all_reduce_mean(centred.square().mean()).sqrt() + 1e-8)
    observation, action = steps.observation.flatten(0, 1), steps.action.flatten(0, 1)
    return AdvantageBatch(observation, action, standardised, target, explained)


def value_loss(critic: Mlp, observation: Tensor, target: Tensor) -> Tensor:
    """E[(V(s) − target)²]."""
    return functional.mse_loss(critic.forward(observation).squeeze(-1), target)
