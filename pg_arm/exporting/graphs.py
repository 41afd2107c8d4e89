"""The torch modules that become exported files."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from pg_arm.learning.normalise import Normaliser
from pg_arm.settings import TrainSettings
from pg_arm.vec_env.spaces import SpaceAdapter
from pg_arm_deploy.base.arrays import map_arrays
from pg_arm_deploy.signals import Signals
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.control.stall import StallDetector, StallState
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
    """One control tick. The state holds `Signals`, then `StallState`, then the law's memory.

    Attributes:
        input_shapes: In the order of `forward`'s arguments, without the batch axis.
    """

    def __init__(self, actor: nn.Module, law: ControlLaw, patience: StallDetector) -> None:
        super().__init__()
        self.actor, self._law, self._patience = actor, map_arrays(law, torch.tensor), patience
        goal_size = sum(map(math.prod, law.input_shapes.values()))
        self._widths = [*[1] * len(Signals._fields), goal_size, 1, 1, *law.memory_widths]
        self.input_shapes = {
            "joint_position": (len(law.middle),),
            **law.input_shapes,
            "state": (sum(self._widths),),
        }

    def forward(self, reading: Tensor, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        law, columns = self._law, list[Any](inputs[-1].split(self._widths, dim=1))
        goal = dict(zip(law.task.inputs, inputs[:-1], strict=True))
        (begun, _, _, was_blocked, _, _), columns = columns[:6], columns[6:]
        striving, memory = StallState(*columns[:3]), law.memory(*columns[3:])
        command = torch.where(begun > 0, memory.command, law.limiter.within_range(reading))

        observed = law.observe(reading, goal, memory._replace(command=command))
        asked = goal | ({"obstacles": observed.near.obstacles} if "obstacles" in goal else {})
        flat_goal = torch.cat([values.flatten(1) for values in asked.values()], dim=1)
        blocked, striving = self._patience.judge(
            flat_goal, observed.error, was_blocked > 0, striving
        )
        memory = law.act(self.actor(observed.observation), observed, holding=blocked)

        error, angle = law.task.miss(law.as_read(reading, observed), goal)
        gap = observed.near.distance.amin(dim=1, keepdim=True)
        signals = (begun.clip(min=1), error, angle, blocked.float(), memory.watch.vetoed, gap)
        return memory.command, torch.cat([*signals, *striving, *memory[:-1], *memory.watch], dim=1)


class GymGraph(nn.Module):
    """From another environment's observation to an action that it accepts."""

    def __init__(self, actor: nn.Module, coding: SpaceAdapter) -> None:
        super().__init__()
        self.actor, self._coding = actor, map_arrays(coding, torch.tensor)

    def forward(self, observation: Tensor) -> Any:
        return self._coding.env_action(self.actor(self._coding.flat_observation(observation)))
