"""Learning Q(s, a) from its temporal-difference error."""

import torch
from torch import Tensor
from torch.nn import functional

from pg_arm.learning.advantages import td_target
from pg_arm.learning.collector import Transitions
from pg_arm.learning.networks import Mlp, Target


def td_loss(value: Tensor, steps: Transitions, next_value: Tensor) -> Tensor:
    """E[(r + γ Q′ − Q(s, a))²], for one critic (batch,) or several (critics, batch)."""
    return functional.mse_loss(value, td_target(steps, next_value.detach()).expand_as(value))


def double_q_value(values: Tensor, target_values: Tensor) -> Tensor:
    """Q_φ′(s′, arg maxₐ Q_φ(s′, a)), given both for each candidate action, (batch, candidates).

    One network chooses and the other values, so that a lucky overestimate is not carried back.
    """
    return target_values.gather(1, values.argmax(1, keepdim=True)).squeeze(1)


def discrete_td_loss(critic: Mlp, target: Target, steps: Transitions) -> Tensor:
    """`td_loss` of a critic with one output an action, where the arg max is exact."""
    with torch.no_grad():
        next_observation = steps.next_observation
        next_value = double_q_value(
            critic.forward(next_observation), target.forward(next_observation)
        )
    value = critic.forward(steps.observation).gather(1, steps.action[:, None]).squeeze(1)
    return td_loss(value, steps, next_value)
