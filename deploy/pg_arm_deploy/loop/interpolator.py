"""Targets for a servo, between the policy's ticks."""

from pg_arm_deploy.base.arrays import Array


class Interpolator:
    """Follows the commands along a quadratic B-spline, from rest at `start`.

    That is their straight-line path averaged over one tick. So it keeps their position, speed
    and acceleration limits at any rate, at the price of half a tick's delay.

    Args:
        stride: The share of a policy tick between two sends. At 1, commands pass unchanged.
    """

    def __init__(self, start: Array, stride: float) -> None:
        self._stride, self._phase = stride, 1.0
        self._commands = 3 * [start.astype(float)]

    def runs_out_within(self, sends: int) -> bool:
        """Whether the target that many after the next lies beyond the last command."""
        return self._phase + sends * self._stride > 1 - 1e-9

    @property
    def is_at_rest(self) -> bool:
        oldest, middle, newest = self._commands
        passed_on = self._stride == 1 or (oldest == middle).all()
        return bool(self.runs_out_within(0) and passed_on and (middle == newest).all())

    def push(self, command: Array) -> None:
        self._commands = [*self._commands[1:], command.astype(float)]
        self._phase -= 1

    def target(self) -> Array:
        (oldest, middle, newest), phase = self._commands, self._phase
        if self._stride == 1:
            return newest
        return middle + ((1 - phase) ** 2 * (oldest - middle) + phase**2 * (newest - middle)) / 2

    def advance(self) -> None:
        """Once a target has been taken. So lost time slows the path, and never cuts it."""
        self._phase += self._stride
