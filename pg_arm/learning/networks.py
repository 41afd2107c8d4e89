"""Networks, and taking a gradient step on one."""

import copy
import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pg_arm.learning import distributed

ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.99, "eps": 1e-8, "weight_decay": 0.0}
ADAM |= {"amsgrad": False, "maximize": False}


class Mlp(nn.Module):
    """A SiLU network. A small `output_gain` makes it start near zero everywhere."""

    def __init__(
        self, inputs: int, hidden: Sequence[int], outputs: int, output_gain: float = 1.0
    ) -> None:
        super().__init__()
        layers = [nn.Linear(*sizes) for sizes in pairwise([inputs, *hidden, outputs])]
        for layer in layers:
            nn.init.orthogonal_(layer.weight, output_gain if layer is layers[-1] else math.sqrt(2))
            nn.init.zeros_(layer.bias)
        self.layers = nn.ModuleList(layers)

    def forward(self, values: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            values = functional.silu(layer.forward(values))
        return last.forward(values)


class QEnsemble(nn.Module):
    """`count` critics Q(s, a) of continuous actions, computed as one batched product."""

    def __init__(self, observations: int, actions: int, hidden: Sequence[int], count: int) -> None:
        super().__init__()
        self._layers = []
        for inputs, outputs in pairwise([observations + actions, *hidden, 1]):
            weight, bias = (
                nn.Parameter(torch.empty(count, rows, outputs).uniform_(-1, 1) / math.sqrt(inputs))
                for rows in (inputs, 1)
            )
            self._layers.append((weight, bias))
        self.weights = nn.ParameterList(tensor for layer in self._layers for tensor in layer)

    def forward(self, observation: Tensor, action: Tensor) -> Tensor:
        """(count, batch) values."""
        (weight, bias), *rest = self._layers
        values = torch.cat([observation, action], dim=1).expand(len(weight), -1, -1)
        values = torch.baddbmm(bias, values, weight)
        for weight, bias in rest:
            values = torch.baddbmm(bias, functional.silu(values), weight)
        return values.squeeze(2)


class Target(nn.Module):
    """A slow copy of a network, which keeps a bootstrapped target from chasing itself."""

    def __init__(self, network: nn.Module, rate: float) -> None:
        super().__init__()
        self.copy, self._rate = copy.deepcopy(network).requires_grad_(False), rate
        self._own = list[Tensor](self.copy.parameters())
        self._online = [parameter.detach() for parameter in network.parameters()]

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.copy.forward(*inputs)

    def soft_update(self) -> None:
        """Polyak averaging: θ′ ← θ′ + τ (θ − θ′), where τ is the rate."""
        torch._foreach_lerp_(self._own, self._online, self._rate)


class Optimiser:
    """Adam on some parameters. Other parameters in a loss are left alone, and cost no gradient.

    It calls Adam's kernel: torch's class would import its compiler, which takes two seconds, and
    its function takes longer to sort the tensors than the kernel does to update small ones.
    """

    def __init__(
        self, parameters: Iterable[Tensor], learning_rate: float, max_norm: float | None = None
    ) -> None:
        self.parameters, self._max_norm = list(parameters), max_norm
        self._full_rate = self._rate = learning_rate
        self._sizes = [parameter.numel() for parameter in self.parameters]
        self._flat = [parameter.detach().view(-1) for parameter in self.parameters]
        self._state = {
            "moments": torch.zeros(2, sum(self._sizes)),
            "steps": torch.zeros(len(self._sizes)),
        }
        self._moments = [list(row.split(self._sizes)) for row in self._state["moments"]]
        self._steps = list(self._state["steps"])
        self._gradient = torch.zeros(sum(self._sizes))
        self._gradients = list(self._gradient.split(self._sizes))
        self._shaped = [g.view_as(p) for g, p in zip(self._gradients, self.parameters, strict=True)]

    def step(self, loss: Tensor) -> float:
        """One step down `loss`, or down its mean over the ranks. Its value is returned."""
        torch._foreach_copy_(self._shaped, torch.autograd.grad(loss, self.parameters))
        gradient = distributed.all_reduce_mean(self._gradient)
        if self._max_norm and (norm := math.sqrt(gradient.dot(gradient))) > self._max_norm:
            gradient *= self._max_norm / norm
        self._state["steps"] += 1
        means, squares = self._moments
        torch._fused_adam_(
            self._flat, self._gradients, means, squares, [], self._steps, lr=self._rate, **ADAM
        )
        return loss.item()

    def scale_learning_rate(self, share: float) -> None:
        self._rate = share * self._full_rate

    def state_dict(self) -> dict[str, Tensor]:
        return self._state

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, values in self._state.items():
            values.copy_(state[name])
