"""The motion limiter: whatever step is asked for, the step taken breaks no limit."""

from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Array, Tensor, between, float32, namespace
from pg_arm_deploy.base.errors import PgArmError

# Planning to brake a little gently leaves room to make up for rounding on the way.
BRAKING_SHARE = 0.95


@dataclass(frozen=True)
class Limits:
    """One number a joint: [rad], [rad/s], [rad/s²] and [N·m], or metres and newtons."""

    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    effort: Array


def braking_step(room: Tensor, deceleration: Tensor) -> Tensor:
    """The longest step after which ever shorter steps can still stop within `room`.

    The steps are x, x − a, …, x − n·a, which add up to (n + 1)·(x − n·a/2).

    Args:
        room: Distance left before the limit, not negative, (…, joints) [rad].
        deceleration: a, by how much a step may shrink each tick, (joints,) [rad].
    """
    xp = namespace(room)
    later_steps = xp.floor(xp.sqrt(room * (2 / deceleration) + 0.25) - 0.5)
    return room / (later_steps + 1) + later_steps * (deceleration / 2)


@dataclass(frozen=True)
class Limiter:
    """Limits as distances a tick, in float32, each drawn in by that type's rounding error."""

    lower: Tensor
    upper: Tensor
    max_step: Tensor
    max_change: Tensor
    deceleration: Tensor

    @classmethod
    def of(cls, limits: Limits, control_hz: float) -> "Limiter":
        rounding = np.spacing(float32(np.maximum(np.abs(limits.lower), np.abs(limits.upper))))
        max_step = limits.velocity / control_hz - 2 * rounding
        max_change = limits.acceleration / control_hz**2 - 4 * rounding
        if np.any(np.minimum(max_step, max_change) < 20 * rounding):
            raise PgArmError(
                f"A speed or acceleration limit is too low to resolve at {control_hz:g} Hz. "
                "Raise the limit or lower the control rate."
            )
        bounds = (limits.lower + rounding, limits.upper - rounding)
        return cls(*map(float32, (*bounds, max_step, max_change, BRAKING_SHARE * max_change)))

    def within_range(self, position: Tensor) -> Tensor:
        return between(position, self.lower, self.upper)

    def next_command(self, command: Tensor, last_step: Tensor, wanted_step: Tensor) -> Tensor:
        """The command nearest to `command + wanted_step` that keeps every limit, now and later.

        Args:
            command: The last command, within range, (batch, joints) [rad].
            last_step: What the last tick added to the command, (batch, joints) [rad].
            wanted_step: Anything; NaN asks for rest, (batch, joints) [rad].
        """
        xp = namespace(command)
        room = xp.stack([command - self.lower, self.upper - command])
        longest = xp.minimum(braking_step(room, self.deceleration), self.max_step)
        step = xp.where(xp.isnan(wanted_step), 0.0, wanted_step)
        step = between(step, -longest[0], longest[1])
        step = between(step, last_step - self.max_change, last_step + self.max_change)
        return self.within_range(command + step)

    def braked(self, command: Tensor, last_step: Tensor) -> Tensor:
        """The next command on the quickest way to rest."""
        slowing = between(last_step, -self.max_change, self.max_change)
        return self.within_range(command + (last_step - slowing))
