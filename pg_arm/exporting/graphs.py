"""The torch modules that become exported files."""

from typing import Any

import torch
from torch import Tensor, nn

from pg_arm.learning.normalise import Normaliser
from pg_arm.settings import TrainSettings
from pg_arm.vec_env.spaces import SpaceAdapter
from pg_arm_deploy.base.arrays import map_arrays, named_leaves
from pg_arm_deploy.inputs import OPTIONS, input_shapes
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.control.state import packed_state, unpacked_state
from pg_arm_envs.model.arm import Arm


def observation_parts(arm: Arm, settings: TrainSettings) -> dict[str, slice]:
    """Where each named part lies in the observation that these settings give."""
    return ControlLaw.of(arm, settings.task, settings.sim).observation_parts()


class Deployed(nn.Module):
    """An actor behind the scaling that it was trained with, if any."""

    def __init__(self, actor: nn.Module, normaliser: Normaliser | None) -> None:
        super().__init__()
        self.actor, self._normaliser = actor, map_arrays(normaliser, torch.tensor)

    def forward(self, observation: Tensor) -> Any:
        return self.actor(self._normaliser(observation) if self._normaliser else observation)


class ArmGraph(nn.Module):
    """One control tick, with the law's state as one array.

    Attributes:
        input_shapes: In the order of `forward`'s arguments, without the batch axis.
    """

    def __init__(self, actor: nn.Module, law: ControlLaw) -> None:
        super().__init__()
        self.actor, self._law, self._widths = (
            actor,
            map_arrays(law, torch.tensor),
            law.state_widths(),
        )
        self._inputs = law.input_shapes | input_shapes(OPTIONS, len(law.units), 0)
        self.input_shapes = {
            "joint_position": (len(law.units),),
            **self._inputs,
            "state": (sum(named_leaves(self._widths).values()),),
        }

    def forward(self, reading: Tensor, *others: Tensor) -> tuple[Tensor, Tensor]:
        inputs = dict(zip(self._inputs, others[:-1], strict=True))
        state = self._law.tick(
            self.actor, reading, inputs, unpacked_state(others[-1], self._widths)
        )
        return state.motion.command, packed_state(state)


class GymGraph(nn.Module):
    """From another environment's observation to an action that it accepts."""

    def __init__(self, actor: nn.Module, coding: SpaceAdapter) -> None:
        super().__init__()
        self.actor, self._coding = actor, map_arrays(coding, torch.tensor)

    def forward(self, observation: Tensor) -> Any:
        return self._coding.env_action(self.actor(self._coding.flat_observation(observation)))
