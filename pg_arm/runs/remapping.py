"""Fitting what was stored to another layout of the observation, part by part and by name."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pg_arm.learning.networks import Mlp, Optimiser, QEnsemble
from pg_arm.learning.replay import ReplayBuffer
from pg_arm.vec_env.protocol import Spaces
from pg_arm_deploy.base.arrays import Array


class Remapping:
    """From the observation of `old` to that of `new`. Parts match if name and width both do.

    A new part gets zero weights, so each network computes what it did before.

    Attributes:
        lost: The old parts that have no match.
    """

    def __init__(self, old: Spaces, new: Spaces) -> None:
        self._old, self._new = old, new
        stored, wanted = _columns(old), _columns(new)
        self.lost = list(dict.fromkeys(key[0] for key in stored if key not in wanted))
        self._sources = torch.tensor([stored.get(key, -1) for key in wanted])

    def columns(self, values: Tensor, fill: float = 0.0) -> Tensor:
        """Axis 1 holds an observation and then, for a Q network, an action, which stays last."""
        observation, action = values.tensor_split([self._old.observations], dim=1)
        padded = torch.cat([observation, torch.full_like(values[:, :1], fill)], dim=1)
        return torch.cat([padded[:, self._sources], action], dim=1)

    def statistics(self, stored: dict[str, Array]) -> dict[str, Array]:
        """The fields of a `RunningMeanStd`, which then leaves a new part unscaled."""
        return stored | {
            name: self.columns(torch.tensor(stored[name])[None], fill)[0].numpy()
            for name, fill in (("mean", 0.0), ("variance", 1.0))
        }

    def states(self, stored: dict[str, Any], parts: dict[str, Any]) -> dict[str, Any]:
        """The `stored` state of each of a learner's `parts`, ready for its `load_state_dict`."""
        widths = (self._new.observations, self._new.observations + self._new.actions)
        networks = nn.ModuleList(part for part in parts.values() if isinstance(part, nn.Module))
        firsts = (
            next(m.parameters()) for m in networks.modules() if isinstance(m, Mlp | QEnsemble)
        )
        inputs = {weight for weight in firsts if weight.shape[1] in widths}
        return {name: self._state(stored[name], part, inputs) for name, part in parts.items()}

    def _state(self, state: dict[str, Any], part: Any, inputs: set[nn.Parameter]) -> dict[str, Any]:
        if isinstance(part, nn.Module):
            names = [name for name, weight in part.named_parameters() if weight in inputs]
            return state | {name: self.columns(state[name]) for name in names}
        if isinstance(part, Optimiser):
            rows = [self._flat(row, part.parameters, inputs) for row in state["moments"]]
            return state | {"moments": torch.stack(rows)}
        if isinstance(part, ReplayBuffer) and state["columns"]:
            seen, action, reward, following, *ends = state["columns"]
            remapped = [self.columns(seen), action, reward, self.columns(following), *ends]
            return state | {"columns": remapped}
        return state

    def _flat(self, values: Tensor, parameters: list[Tensor], inputs: set[nn.Parameter]) -> Tensor:
        """`values` has an entry for each weight of `parameters`, in their old shapes."""
        shapes = [list(parameter.shape) for parameter in parameters]
        for shape, parameter in zip(shapes, parameters, strict=True):
            if parameter in inputs:
                shape[1] += self._old.observations - self._new.observations
        pieces = values.split([int(np.prod(shape)) for shape in shapes])
        return torch.cat([
            self.columns(piece.view(shape)).flatten() if parameter in inputs else piece
            for piece, shape, parameter in zip(pieces, shapes, parameters, strict=True)
        ])  # fmt: skip


def _columns(spaces: Spaces) -> dict[tuple[str, int, int], int]:
    """Each column's index, by its part's name and width and its place in that part."""
    parts = spaces.parts or {"observation": spaces.observations}
    keys = [(name, width, place) for name, width in parts.items() for place in range(width)]
    return {key: index for index, key in enumerate(keys)}
