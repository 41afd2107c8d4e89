"""Monte Carlo estimates of the policy gradient, from whole episodes.

Arrays are (time, episodes), and zero past an episode's end. Every estimate has the form
(1/N) Σᵢ Σₜ ∇log π(aᵢₜ | sᵢₜ) · wᵢₜ, and they differ in the weights w alone.
"""

import torch
from torch import Tensor

from pg_arm.learning.advantages import discounted_sums
from pg_arm.learning.collector import Trajectories
from pg_arm.learning.networks import Mlp
from pg_arm.learning.policies import StochasticPolicy
from pg_arm.settings import Baseline, Returns


def discounts_from_start(episodes: Trajectories) -> Tensor:
    """γᵗ."""
    earlier = episodes.steps.discount[:-1]
    return (
        torch.cat([torch.ones_like(episodes.steps.discount[:1]), earlier.cumprod(0)])
        * episodes.alive
    )


def trajectory_return(episodes: Trajectories) -> Tensor:
    """R(τ) = Σₜ γᵗ rₜ, (episodes,)."""
    return (discounts_from_start(episodes) * episodes.steps.reward).sum(0)


def reward_to_go(episodes: Trajectories) -> Tensor:
    """Gₜ = Σₖ γᵏ⁻ᵗ rₖ over k ≥ t. An action cannot change the rewards that came before it."""
    return discounted_sums(episodes.steps.reward, episodes.steps.discount * ~episodes.steps.ended)


def log_probabilities(policy: StochasticPolicy, episodes: Trajectories) -> Tensor:
    """log π(aₜ | sₜ). Their sum over time is all of log ρ(τ) that depends on the policy."""
    steps, alive = episodes
    taken = policy.log_probability(steps.observation[alive], steps.action[alive])
    return torch.zeros(alive.shape).masked_scatter(alive, taken)


def policy_gradient_loss(log_probability: Tensor, weight: Tensor) -> Tensor:
    """−Σ log π(a | s) · w, averaged over the last axis. Its gradient is minus the estimate."""
    return -(log_probability * weight.detach()).sum() / weight.shape[-1]


def episode_gradients(policy: StochasticPolicy, episodes: Trajectories, weight: Tensor) -> Tensor:
    """Σₜ ∇log π(aₜ | sₜ) · wₜ of each episode, (episodes, parameters).

    With weights of 1 this is the score, ∇log ρ(τ).
    """
    steps, parameters, rows = episodes.steps, list(policy.parameters()), []
    for index, length in enumerate(episodes.alive.sum(0).tolist()):
        own = (slice(length), index)
        total = policy.log_probability(steps.observation[own], steps.action[own]) @ weight[own]
        rows.append(torch.cat([part.flatten() for part in torch.autograd.grad(total, parameters)]))
    return torch.stack(rows)


def sum_of_others(values: Tensor) -> Tensor:
    """For each entry along the last axis, the sum of the other entries."""
    return (values.double().sum(-1, keepdim=True) - values).float()


def mean_baseline(returns: Tensor) -> Tensor:
    """The mean return of the other episodes.

    A mean that counted an episode's own return would shrink the gradient by (N − 1) / N.
    """
    return sum_of_others(returns) / max(returns.shape[-1] - 1, 1)


def optimal_baseline(score: Tensor, gradient: Tensor) -> Tensor:
    """b = E[‖∇log ρ‖² R] / E[‖∇log ρ‖²], the constant of least variance, from the other episodes.

    Args:
        score: ∇log ρ(τ), (episodes, parameters).
        gradient: Each episode's estimate with no baseline: ∇log ρ · R for whole returns, which
            gives the formula above. For the reward to go, b = E[∇log ρ · g] / E[‖∇log ρ‖²].
    """
    weighted, total = (sum_of_others((score * other).sum(1)) for other in (gradient, score))
    return weighted / total.clamp(min=1e-12)


@torch.no_grad()
def value_baseline(critic: Mlp, episodes: Trajectories) -> Tensor:
    """γᵗ V(sₜ). It depends on the state alone, so it adds no bias however wrong V is."""
    return discounts_from_start(episodes) * critic.forward(episodes.steps.observation)[..., 0]


def action_weights(
    episodes: Trajectories,
    returns: Returns,
    baseline: Baseline,
    policy: StochasticPolicy,
    critic: Mlp,
) -> Tensor:
    """wₜ = R(τ) − b, or γᵗ Gₜ − b."""
    alive = episodes.alive.float()
    if returns == "whole":
        gain = trajectory_return(episodes).expand_as(alive)
    else:
        gain = discounts_from_start(episodes) * reward_to_go(episodes)
    if baseline == "mean":
        gain = gain - mean_baseline(gain)
    elif baseline == "optimal":
        score, gradient = (episode_gradients(policy, episodes, weight) for weight in (alive, gain))
        gain = gain - optimal_baseline(score, gradient)
    elif baseline == "value":
        gain = gain - value_baseline(critic, episodes)
    return gain * alive


def gradient_variance(policy: StochasticPolicy, episodes: Trajectories, weight: Tensor) -> float:
    """The variance of one episode's estimate, summed over the parameters."""
    return float(episode_gradients(policy, episodes, weight).var(0).sum())
