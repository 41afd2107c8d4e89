"""Stall detection: noticing that the arm has stopped getting nearer to its goal."""

from dataclasses import dataclass
from typing import NamedTuple

from pg_arm_deploy.base.arrays import Tensor, as_float, namespace
from pg_arm_envs.control.request import Request
from pg_arm_envs.model.arm import Arm, joint_units

STALL_SECONDS = 0.7  # long enough to turn round, and to wait for a sagging arm's readings
DETOUR_SECONDS = 1.1  # in a scene, as the way round a shape leads away from the goal at first
MAX_STALL_SECONDS = 3.0
# Within so many radians of its solution, time counts less: the arm may only be learning its sag.
SETTLING_RANGE, SETTLING_PACE = 0.03, 0.4
PROGRESS = 0.85  # of the least distance so far; or, for a far goal and a slow arm,
STRIDE_SECONDS = 0.15  # as far as the slowest joint goes in this time
LINE_STRIDE = 0.003  # reaches; on a straight move, this is progress, or less at a very low speed


class StallState(NamedTuple):
    """Zeros at first.

    Attributes:
        best: The least of each distance so far, (batch, 2); 0 for none yet.
        ticks: Since either fell, (batch, 1).
    """

    best: Tensor
    ticks: Tensor


@dataclass(frozen=True)
class StallDetector:
    ticks: float
    stride: float
    reach: float

    @classmethod
    def of(cls, arm: Arm, control_hz: float, among_shapes: bool) -> "StallDetector":
        """An arm that is slow to turn round gets longer."""
        turning = float((arm.limits.velocity / arm.limits.acceleration).max())
        slowest = float((arm.limits.velocity / joint_units(arm.description, arm.reach)).min())
        seconds = max(
            DETOUR_SECONDS if among_shapes else STALL_SECONDS, min(turning, MAX_STALL_SECONDS)
        )
        return cls(seconds * control_hz, STRIDE_SECONDS * slowest, arm.reach)

    def updated(
        self, state: StallState, distances: Tensor, excused: Tensor, request: Request
    ) -> tuple[Tensor, StallState]:
        """Whether the arm has just stalled, (batch, 1). The count then begins again.

        Args:
            distances: To the solution and to the goal, (batch, 2); a fall in either is progress.
            excused: Where no progress is due, (batch, 1).
        """
        xp = namespace(distances)
        capped = xp.clip(request.tool_speed * (STRIDE_SECONDS / self.reach), None, LINE_STRIDE)
        on_line = xp.where(request.tool_speed > 0, capped, LINE_STRIDE)
        stride = xp.where(request.straight, on_line, self.stride)
        wanted = xp.maximum(PROGRESS * state.best, state.best - stride)
        improved = (distances < wanted) | (state.best <= 0) | excused
        pace = xp.where(distances[:, :1] < SETTLING_RANGE, SETTLING_PACE, 0 * state.ticks + 1)
        ticks = (state.ticks + xp.where(request.straight, 1.0, pace)) * (
            1 - xp.max(as_float(improved), axis=1, keepdims=True)
        )
        stalled = ticks > self.ticks
        best, going = xp.where(improved, distances, state.best), 1 - as_float(stalled)
        return stalled, StallState(best * going, ticks * going)
