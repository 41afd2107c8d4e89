"""All that the control law carries from tick to tick, by name, and as one array."""

from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, map_leaves, named_leaves, namespace, split
from pg_arm_deploy.limiter import Motion
from pg_arm_deploy.signals import Signals
from pg_arm_envs.collision.guard import GuardState
from pg_arm_envs.control.guidance import GuidanceState
from pg_arm_envs.control.navigation import SceneState
from pg_arm_envs.control.observer import ObserverState
from pg_arm_envs.control.straight import LineState


class LawState(NamedTuple):
    """Zeros at first. Each leaf is (batch, width).

    Attributes:
        tool_pose: As read: the tool frame's axes and its origin, side by side, row after row.
        task: Whatever the task keeps.
        scene: An empty dict, unless the task is `scene`.
    """

    signals: Signals
    tool_pose: Tensor
    motion: Motion
    observer: ObserverState
    task: Tensor
    guidance: GuidanceState
    line: LineState
    guard: GuardState
    scene: SceneState


def zeros(widths: LawState, batch: int) -> LawState:
    return map_leaves(lambda width: np.zeros((batch, width), np.float32), widths)


def packed_state(state: LawState) -> Tensor:
    leaves = list(named_leaves(state).values())
    return namespace(leaves[0]).concat(leaves, axis=1)


def unpacked_state(columns: Tensor, widths: LawState) -> LawState:
    leaves = iter(split(columns, list(named_leaves(widths).values()), 1))
    return map_leaves(lambda _: next(leaves), widths)
