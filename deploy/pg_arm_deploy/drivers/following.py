"""Whether the arm's readings follow the targets that it was sent."""

import math
from collections import deque

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller

MIN_DELAY = 0.11  # s; the most delay and jitter that a policy trains for by default
SERVO_RESPONSE = 0.14  # s; two time constants of the softest servo that it trains for
CATCHING_UP = 0.15  # s more, for a servo that is at its top speed or torque
MAX_AGE = 0.1  # s; a reading that is older is stale
MIN_STILL = 0.12  # s; a few lost readings look like a joint that stands still
PLAY_SHARE = 0.4  # of max_gap: by default 2.3°, more than a hobby servo's backlash and dead band
DEAD_BAND_STEPS = 8  # of a coarse encoder, by which its servo may ignore a target on top of that
LIVE_SECONDS = 0.07  # A reading that has changed this lately, by however little, is not frozen.
HISTORY_HZ = 120  # Targets are remembered at up to this rate, which keeps a check quick.


class NotFollowing(PgArmError):
    """A joint is jammed or pushed, or its readings have frozen."""


def joint_scale(controller: Controller) -> Array:
    """What stands for one radian: half the range of a joint that has under two."""
    return np.minimum((controller.limits.upper - controller.limits.lower) / 2, 1)


def trained_worst(controller: Controller, disturbance: str) -> float:
    return float(controller.file.metadata.get("disturbances", {}).get(disturbance, [0])[-1])


class FollowingMonitor:
    """Holds each reading q(t) against the targets x(t), for a servo of any lag d in [0, D].

    A joint has stalled if it has stood still since t₀, although for every such d
    |x(t − d) − x(t₀ − d)| > play, in one direction. Sag cancels out of that difference.
    It has strayed if it is over `max_gap` from all recent targets.

    Time is counted in sends, so a loop that is held up never blames the arm.

    Args:
        noise_band: By how much the readings of a joint at rest may differ, (joints,).
        resolution: The encoders' step, (joints,).
        is_live: Whether the driver rules frozen readings out.

    Attributes:
        stuck: Which joints, by the last reading, stand still or have strayed.
        jammed_at: Where each joint has stalled with readings that are surely live; NaN for others.
    """

    def __init__(
        self,
        controller: Controller,
        start: Array,
        send_hz: float,
        max_gap: float,
        noise_band: Array,
        resolution: Array,
        is_live: bool = False,
    ) -> None:
        self._names, self._send_hz, self._noise_band = controller.joint_names, send_hz, noise_band
        self._max_gap = max_gap * joint_scale(controller)
        self._play = PLAY_SHARE * self._max_gap + DEAD_BAND_STEPS * resolution
        self._sends, self._sends_a_row = 0, math.ceil(send_hz / HISTORY_HZ)
        delay = 1e-3 * sum(trained_worst(controller, name) for name in ("delay_ms", "jitter_ms"))
        lag = max(delay, MIN_DELAY) + SERVO_RESPONSE
        self._lag_rows, self._gap_rows = (self._rows(s) + 1 for s in (lag, lag + CATCHING_UP))
        length = self._gap_rows + self._rows(MAX_AGE) + 1
        self._targets = deque(length * [start], maxlen=length)  # the newest first
        self._still_at, self._still_since = start.copy(), np.zeros(len(start))
        self._targets_then = np.array(self._lag_rows * [start])
        self._is_live, self._last, self._changed_at = is_live, start, np.full(len(start), -np.inf)
        self.stuck, self.jammed_at = np.zeros(len(start), bool), np.full(len(start), np.nan)

    def note_sent(self, target: Array) -> None:
        self._sends += 1
        if self._sends % self._sends_a_row == 0:
            self._targets.appendleft(target)

    def check(self, position: Array, age: float) -> None:
        """Raises NotFollowing. `age` is the reading's [s]."""
        now = self._sends / self._send_hz - age
        targets = np.array(self._targets.copy())[self._rows(max(age, 0)) :][: self._gap_rows]
        moved = np.abs(position - self._still_at) > self._noise_band
        self._still_at[moved], self._still_since[moved] = position[moved], now
        self._targets_then[:, moved] = targets[: self._lag_rows, moved]
        self._changed_at[position != self._last], self._last = now, position

        is_still = now - self._still_since > MIN_STILL
        asked = _distance_from_all(0, targets[: self._lag_rows] - self._targets_then)
        gap = _distance_from_all(position, targets)
        self.stuck = is_still | (gap > self._max_gap)
        stalled = is_still & (asked > self._play)
        is_live = self._is_live | (now - self._changed_at < LIVE_SECONDS)
        newly_jammed = stalled & is_live & np.isnan(self.jammed_at)
        self.jammed_at = np.where(newly_jammed, position, self.jammed_at)
        for joint in np.flatnonzero(stalled):
            raise NotFollowing(
                f"Joint '{self._names[joint]}' is not following its commands: it read the same "
                f"while they moved by {asked[joint]:.3f}. It is jammed"
                + ("." if is_live[joint] else ", or its readings are frozen.")
            )
        for joint in np.flatnonzero(gap > self._max_gap):
            raise NotFollowing(
                f"Joint '{self._names[joint]}' is not following its commands: "
                f"it is {gap[joint]:.3f} from all of the recent ones."
            )

    def _rows(self, seconds: float) -> int:
        return round(seconds * self._send_hz / self._sends_a_row)


def _distance_from_all(value: Array | float, rows: Array) -> Array:
    """How far `value` lies outside the span of `rows`, for each column; negative inside it."""
    return np.maximum(value - rows.max(axis=0), rows.min(axis=0) - value)
