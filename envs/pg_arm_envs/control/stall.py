"""Stall detection: noticing that the arm has stopped getting nearer to its goal."""

from dataclasses import dataclass
from typing import NamedTuple

from pg_arm_deploy.base.arrays import Tensor, as_float, namespace

STALL_SECONDS = 0.7  # long enough to turn round, and to wait for a sagging arm's readings
PROGRESS = 0.85  # of the least distance so far; or, for a far goal and a slow arm,
STRIDE_SECONDS = 0.15  # as far as the slowest joint goes in this time
CREEP = 2e-4  # reaches, which is progress on a straight move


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

    @classmethod
    def of(cls, speeds: Tensor, accelerations: Tensor, control_hz: float) -> "StallDetector":
        """The limits are in joint units. An arm that is slow to turn round gets longer."""
        seconds = max(STALL_SECONDS, min(float((speeds / accelerations).max()), 3.0))
        return cls(seconds * control_hz, STRIDE_SECONDS * float(speeds.min()))

    def updated(
        self, state: StallState, distances: Tensor, excused: Tensor, creeping: Tensor
    ) -> tuple[Tensor, StallState]:
        """Whether the arm has just stalled, (batch, 1). The count then begins again.

        Args:
            distances: Two measures of what is left, (batch, 2); a fall in either is progress.
            excused: Where no progress is due, (batch, 1).
            creeping: Where the user may have asked for a very low speed, (batch, 1).
        """
        xp = namespace(distances)
        stride = xp.where(creeping, CREEP, 0 * state.ticks + self.stride)
        wanted = xp.maximum(PROGRESS * state.best, state.best - stride)
        improved = (distances < wanted) | (state.best <= 0) | excused
        ticks = (state.ticks + 1) * (1 - xp.max(as_float(improved), axis=1, keepdims=True))
        stalled = ticks > self.ticks
        best, going = xp.where(improved, distances, state.best), 1 - as_float(stalled)
        return stalled, StallState(best * going, ticks * going)
