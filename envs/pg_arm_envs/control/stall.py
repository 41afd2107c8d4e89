"""Giving up on a goal that is out of reach or blocked, so that the arm comes to rest."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, as_float, namespace
from pg_arm_envs.model.arm import Arm

MIN_SECONDS = 4.0
GAIN, NEARBY = 0.97, 0.02  # progress is this share of the best error; near is within these reaches
NEW_GOAL = 0.002  # of any input, in its own unit


class StallState(NamedTuple):
    """Zeros at first, each (batch, width).

    Attributes:
        goal: The inputs for which the rest is counted.
        best: The least error so far [m]; 0 for none yet.
        ticks: Since that error.
    """

    goal: Tensor
    best: Tensor
    ticks: Tensor


@dataclass(frozen=True)
class StallDetector:
    """Waits as long as the slowest joint takes over its range, since a detour may need that.

    It then stops the arm when that is next as near as it has been, or after as long again.
    """

    ticks: float
    tolerance: float
    nearby: float

    @classmethod
    def of(cls, arm: Arm, control_hz: float, tolerance: float) -> "StallDetector":
        crossing = np.max((arm.limits.upper - arm.limits.lower) / arm.limits.velocity)
        return cls(control_hz * max(float(crossing), MIN_SECONDS), tolerance, NEARBY * arm.reach)

    def judge(
        self, goal: Tensor, error: Tensor, blocked: Tensor, last: StallState
    ) -> tuple[Tensor, StallState]:
        """Whether the goal is given up (batch, 1), given that of the last tick."""
        xp = namespace(error)
        same = xp.max(xp.abs(goal - last.goal), axis=1, keepdims=True) < NEW_GOAL
        stalled = same & (error > xp.clip(GAIN * last.best, self.tolerance, None)) & (last.best > 0)
        ticks = (last.ticks + 1) * as_float(stalled)
        overdue = ticks > self.ticks * (2 - as_float(error < last.best + self.nearby))
        best = xp.where(stalled, last.best, error)
        return overdue | (blocked & same), StallState(xp.where(same, last.goal, goal), best, ticks)
