"""The torch modules that become exported files."""

from typing import Any

import torch
from torch import Tensor, nn

from pg_arm.learning.scaling import Scaler
from pg_arm.problems.gym_spaces import Coding
from pg_arm_deploy.arrays import map_arrays
from pg_arm_envs.control.law import ControlLaw, Memory


class Deployed(nn.Module):
    """An actor behind the scaling that it was trained with, if any."""

    def __init__(self, actor: nn.Module, scaler: Scaler | None) -> None:
        super().__init__()
        self.actor, self._scaler = actor, map_arrays(scaler, torch.tensor)

    def forward(self, observation: Tensor) -> Any:
        return self.actor(self._scaler(observation) if self._scaler else observation)


class ArmGraph(nn.Module):
    """One control tick. The state is: 1 once begun, the last error, then the law's memory."""

    def __init__(self, actor: nn.Module, law: ControlLaw) -> None:
        super().__init__()
        self.actor, self._law = actor, map_arrays(law, torch.tensor)
        self._state_widths = [1, 1, *[len(law.middle)] * len(Memory._fields)]
        self.state_size = sum(self._state_widths)

    def forward(
        self, joint_position: Tensor, goal_position: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        begun, _, command, *motion = state.split(self._state_widths, dim=1)
        first_command = self._law.limiter.within_range(joint_position)
        memory = Memory(torch.where(begun > 0, command, first_command), *motion)
        percept = self._law.perceive(joint_position, goal_position, memory)
        memory = self._law.act(self.actor(percept.observation()), percept.full_step, memory)
        return memory.command, torch.cat([begun.clamp(min=1), percept.error, *memory], dim=1)


class GymGraph(nn.Module):
    """From another environment's observation to an action that it accepts."""

    def __init__(self, actor: nn.Module, coding: Coding) -> None:
        super().__init__()
        self.actor, self._coding = actor, map_arrays(coding, torch.tensor)

    def forward(self, observation: Tensor) -> Any:
        return self._coding.env_action(self.actor(self._coding.flat_observation(observation)))
