"""Networks, and taking a gradient step on one."""

import copy
import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

Network = TypeVar("Network", bound=nn.Module)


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


class ActionValues(nn.Module):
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
        self._leading = [parameter.detach() for parameter in network.parameters()]

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.copy.forward(*inputs)

    def follow(self) -> None:
        torch._foreach_lerp_(self._own, self._leading, self._rate)


class Descent:
    """Adam on some parameters. Other parameters in a loss are left alone, and cost no gradient."""

    def __init__(
        self, parameters: Iterable[Tensor], learning_rate: float, max_norm: float | None = None
    ) -> None:
        self._parameters, self._rate, self._max_norm = list(parameters), learning_rate, max_norm
        self._adam = torch.optim.Adam(self._parameters, learning_rate, (0.9, 0.99), fused=True)
        self.state_dict, self.load_state_dict = self._adam.state_dict, self._adam.load_state_dict

    def step(self, loss: Tensor) -> float:
        """One step down `loss`, whose value is returned."""
        gradients = torch.autograd.grad(loss, self._parameters)
        if self._max_norm:
            norm = float(torch.stack(torch._foreach_norm(gradients)).norm())
            if norm > self._max_norm:
                torch._foreach_mul_(gradients, self._max_norm / norm)
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()
        self._adam.step()
        return loss.item()

    def scale_rate(self, share: float) -> None:
        self._adam.param_groups[0]["lr"] = share * self._rate
