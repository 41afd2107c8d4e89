"""The motion limiter: whatever step is asked for, the commands break no limit.

A setpoint moves within the position, speed and acceleration limits. The command is the mean of its
last M values, which keeps those limits, and bounds the jerk by 2 a / (M Δt) as well.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array, Tensor, between, float32, namespace, to_unit_range
from pg_arm_deploy.base.errors import PgArmError

TINY = 1e-12
# Planning to brake a little gently leaves room to make up for rounding on the way.
BRAKING_SHARE = 0.95
# How long the mean is. It makes a move longer by as much, and the longer it is the more it cuts
# corners; so past the longest, a stated jerk limit lowers the acceleration instead.
SMOOTHING_SECONDS, MAX_SMOOTHING_SECONDS = 2 / 15, 0.25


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


class Motion(NamedTuple):
    """What the limiter carries from tick to tick, each (batch, joints) [rad or m].

    Attributes:
        command: The last joint target.
        setpoint: Where the commands are heading.
        step: What the last tick added to the setpoint.
        history: The last M − 1 steps, the newest first, (batch, (M − 1) · joints).
    """

    command: Tensor
    setpoint: Tensor
    step: Tensor
    history: Tensor


@dataclass(frozen=True)
class Limiter:
    """Limits as distances a tick, in float32, each drawn in by that type's rounding error.

    Attributes:
        jerk: The limit that the commands keep, a number a joint [rad/s³].
        trailing: From `Motion.history` to how far the command trails the setpoint.
    """

    window: int
    jerk: tuple[float, ...]
    lower: Tensor
    upper: Tensor
    max_step: Tensor
    max_change: Tensor
    deceleration: Tensor
    trailing: Tensor

    @classmethod
    def of(
        cls,
        limits: Limits,
        control_hz: float,
        stated_jerk: ArrayLike = 0,
        window: int | None = None,
    ) -> "Limiter":
        """`stated_jerk` [rad/s³] is 0 for a joint with no limit of its own. `window` is M."""
        stated = np.where(np.greater(stated_jerk, 0), stated_jerk, np.inf)
        needed = min(np.max(2 * limits.acceleration / stated), MAX_SMOOTHING_SECONDS)
        usual = round(SMOOTHING_SECONDS * control_hz)
        window = window or max(usual, math.ceil(needed * control_hz - 1e-9))
        jerk = np.minimum(2 * limits.acceleration * control_hz / window, stated)

        rounding = np.spacing(float32(np.maximum(np.abs(limits.lower), np.abs(limits.upper))))
        max_step = limits.velocity / control_hz - 2 * rounding
        max_change = jerk * window / (2 * control_hz**3) - (2 + 2 * window) * rounding
        if np.any(np.minimum(max_step, max_change) < 20 * rounding):
            raise PgArmError(
                f"A speed, acceleration or jerk limit is too low to resolve at {control_hz:g} Hz. "
                "Raise the limit or lower the control rate."
            )
        bounds = (limits.lower + rounding, limits.upper - rounding)
        trailing = np.kron(np.arange(window - 1, 0, -1)[:, None] / window, np.eye(len(jerk)))
        constants = (*bounds, max_step, max_change, BRAKING_SHARE * max_change, trailing)
        return cls(window, tuple(jerk.tolist()), *map(float32, constants))

    def within_range(self, position: Tensor) -> Tensor:
        return between(position, self.lower, self.upper)

    def approach(self, displacement: Tensor, share: float) -> Tensor:
        """The longest step along `displacement` (batch, joints) from which the setpoint can stop
        at its end, braking at this `share` of the acceleration limit. The joints keep in step."""
        xp = namespace(displacement)
        distance = xp.abs(displacement) + TINY
        longest = xp.minimum(braking_step(distance, share * self.max_change), self.max_step)
        return displacement * xp.min(longest / distance, axis=1, keepdims=True)

    def share_within(self, change: Tensor) -> Tensor:
        """The share (batch, 1) of a `change` of step that every joint can make in a tick."""
        xp = namespace(change)
        return to_unit_range(
            xp.min(self.max_change / (xp.abs(change) + TINY), axis=1, keepdims=True)
        )

    def braked(self, step: Tensor) -> Tensor:
        """The next step on the quickest way to rest that is straight in joint space."""
        return step - step * self.share_within(step)

    def allowed(self, motion: Motion, wanted_step: Tensor) -> Tensor:
        """The step nearest to `wanted_step` (…, batch, joints) that keeps every limit, now and
        later. NaN asks for rest."""
        xp, setpoint = namespace(wanted_step), motion.setpoint
        room = xp.stack([setpoint - self.lower, self.upper - setpoint])
        longest = xp.minimum(braking_step(room, self.deceleration), self.max_step)
        step = xp.where(xp.isnan(wanted_step), 0.0, wanted_step)
        step = between(step, -longest[0], longest[1])
        return between(step, motion.step - self.max_change, motion.step + self.max_change)

    def advanced(self, motion: Motion, step: Tensor) -> Motion:
        """After an `allowed` step."""
        setpoint = self.within_range(motion.setpoint + step)
        step = setpoint - motion.setpoint
        if self.window == 1:
            return Motion(setpoint, setpoint, step, motion.history)
        older = motion.history[:, : -len(self.lower)]
        history = namespace(step).concat([step, older], axis=1)
        return Motion(setpoint - history @ self.trailing, setpoint, step, history)
