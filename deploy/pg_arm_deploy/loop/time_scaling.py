"""How fast the path is followed, and changing that within the limits."""

from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Array

CHANGE_SHARES = np.geomspace(1, 1e-6, 32)  # of the change that is wanted, largest first
RAMP_SECONDS = np.array([0.05, 0.1, 0.2, 0.4])  # Short, so that a new wish soon takes effect.


class Ramp(NamedTuple):
    """s(t) = start + (end − start)·(3r² − 2r³), where r = t / seconds, up to 1."""

    start: float
    end: float
    seconds: float

    def path_time(self, t: float) -> float:
        """The integral of s from 0 to t."""
        r = min(t / self.seconds, 1)
        ramped = self.seconds * (r**3 - r**4 / 2) + max(t - self.seconds, 0)
        return self.start * t + (self.end - self.start) * ramped


class TimeScaling:
    """The speed s = dτ/dt at which a path q(τ) is followed. Then

        q̈ = s²·q″ + ṡ·q′   and   the jerk is s³·q‴ + 3·s·ṡ·q″ + s̈·q′.

    The speed changes in ramps that begin and end with ṡ = 0, and keep both within the limits
    of the top speed. A ramp that outlasts the known part of the path allows for the worst that
    the policy may do. At the top speed that leaves no room, so the first ramps from there fit
    into the known part, as soon as it is not at a limit itself.

    Args:
        limits: The policy's velocity, acceleration and jerk, (3, joints).

    Attributes:
        wanted: The speed to change to. Any thread may set it.
    """

    def __init__(self, speed: float, top_speed: float, limits: Array) -> None:
        self._top_speed, self._limits = top_speed, limits
        self.reset(speed)

    def reset(self, speed: float) -> None:
        """With no ramp, so only at rest."""
        self.speed = self.wanted = speed
        self._ramp: Ramp | None = None
        self._elapsed = 0.0

    @property
    def needs_ramp(self) -> bool:
        return not self._ramp and self.speed != self.wanted

    @property
    def highest(self) -> float:
        """The speed, or the one that it is rising to."""
        return max(self.speed, self._ramp.end) if self._ramp else self.speed

    @property
    def is_stopped(self) -> bool:
        return not self._ramp and self.speed == 0

    def begin_ramp(self, peaks: Array, known_seconds: float) -> None:
        """Begin the steepest ramp towards `wanted` that keeps the limits, if there is one.

        Args:
            peaks: The largest |q′|, |q″| and |q‴| in the next `known_seconds` of τ, (3, joints).
        """
        wanted = self.wanted
        ends = (wanted + (1 - CHANGE_SHARES) * (self.speed - wanted))[:, None, None]
        fastest, change = np.maximum(np.maximum(ends, self.speed), 1e-9), np.abs(ends - self.speed)
        known = known_seconds / fastest
        seconds = np.hstack([np.minimum(known, RAMP_SECONDS[0]), 0 * ends + RAMP_SECONDS[:, None]])
        v, a, j = np.where(seconds <= known, peaks[:, None, None], self._limits[:, None, None])
        slope, curvature = 1.5 * change / seconds, 6 * change / seconds**2
        acceleration = fastest**2 * a + slope * v
        jerk = fastest**3 * j + 3 * fastest * slope * a + curvature * v
        fits = (acceleration <= self._top_speed**2 * self._limits[1]) & (
            jerk <= self._top_speed**3 * self._limits[2]
        )
        steepness = slope[..., 0] * fits.all(axis=2)
        row, column = np.unravel_index(steepness.argmax(), steepness.shape)
        if steepness[row, column] > 0:
            self._ramp = Ramp(self.speed, float(ends[row, 0, 0]), float(seconds[row, column, 0]))
            self._elapsed = 0.0

    def advance(self, seconds: float) -> float:
        """Let `seconds` of t pass; return how much of τ that is."""
        if not (ramp := self._ramp):
            return self.speed * seconds
        before, self._elapsed = self._elapsed, self._elapsed + seconds
        if self._elapsed >= ramp.seconds:
            self.speed, self._ramp = ramp.end, None
        return ramp.path_time(self._elapsed) - ramp.path_time(before)
