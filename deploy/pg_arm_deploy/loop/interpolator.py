"""Targets for a servo, between the policy's ticks."""

from collections import deque

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.loop.splines import b_spline, peak_differences
from pg_arm_deploy.loop.time_scaling import TimeScaling

TRAIL_SECONDS = 3  # A stall is noticed, and braked, well within that.


class Interpolator:
    """Follows the commands along a cubic B-spline, from rest at `start`.

    That keeps their limits, jerk included, at any rate of sends, and runs one tick behind their
    straight-line path. With one send a tick at full speed, commands pass unchanged instead,
    unless it is known that the speed `will_vary`.
    """

    def __init__(
        self,
        start: Array,
        control_hz: float,
        send_hz: float,
        scaling: TimeScaling,
        will_vary: bool = False,
    ) -> None:
        self._control_hz, self._send_hz, self._scaling = control_hz, send_hz, scaling
        self.reset(start)
        self._is_smoothing |= will_vary

    def reset(self, start: Array) -> None:
        self._trail = deque([start], maxlen=round(TRAIL_SECONDS * self._control_hz))
        self._commands, self._phase = np.array(4 * [start], float), 1.0
        self._is_smoothing = self._send_hz != self._control_hz or self._scaling.speed != 1
        self._last_target, self._has_repeated = self._commands[-1], False

    def runs_out_within(self, sends: int) -> bool:
        """Whether the target that many after the next lies beyond the last command."""
        stride = self._scaling.speed * self._control_hz / self._send_hz
        return self._phase + sends * stride > 1 - 1e-9

    @property
    def needs_rest(self) -> bool:
        """Whether another speed is wanted, for which the spline must take over from rest."""
        return not self._is_smoothing and self._scaling.needs_ramp

    @property
    def is_at_rest(self) -> bool:
        """Whether the last two targets were equal, and only a new command could change that."""
        can_move = self._is_smoothing and not (self._scaling.is_stopped or self._commands_agree)
        return self._has_repeated and not can_move

    @property
    def trail(self) -> Array:
        """One of the targets that were sent in each of the latest ticks, and the very last."""
        return np.array([*self._trail, self._last_target], float)

    def push(self, command: Array) -> None:
        self._trail.append(self._last_target)
        self._commands = np.vstack([self._commands[1:], command])
        self._phase -= 1
        self._is_smoothing |= self.needs_rest and self._commands_agree

    def target(self) -> Array:
        return b_spline(self._commands, self._phase) if self._is_smoothing else self._commands[-1]

    def advance(self, sent: Array) -> None:
        """Once a target has been taken. So lost time slows the path, and never cuts it."""
        self._has_repeated, self._last_target = bool((sent == self._last_target).all()), sent
        hz = self._control_hz
        if self._is_smoothing and self._scaling.needs_ramp:
            peaks = peak_differences(self._commands) * hz ** np.arange(1, 4)[:, None]
            self._scaling.begin_ramp(peaks, (1 - self._phase) / hz)
        self._phase += hz * self._scaling.advance(1 / self._send_hz)

    @property
    def _commands_agree(self) -> bool:
        return bool((self._commands == self._commands[0]).all())
