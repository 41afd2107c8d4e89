"""A bias observer: how far the arm stands from its commands once it has caught up with them.

The law steers setpoint + offset, not the measured position, so a delay cannot make it shake.
Readings correct the offset only by what no delay could explain, such as sag under a load.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, between, float32, namespace
from pg_arm_envs.control.rest_latch import LatchState, RestLatch
from pg_arm_envs.disturbances import Disturbances
from pg_arm_envs.model.arm import Arm, joint_units

LAG_SECONDS = 0.15  # over which a step fades from the lag bound
LAG_FACTOR = 2.0  # with it, a step counts in full for the first 0.1 s, the longest delay trained
OBSERVER_GAIN = 4.5  # of the unexplained error, a second; more would ring at that delay
MAX_OFFSET = 0.15  # rad; so that an arm which is held fast is not pushed ever harder


class ObserverState(NamedTuple):
    """Zeros at first, each (batch, joints) [rad or m].

    Attributes:
        lag_bound: The most that an arm which follows its commands can be behind them.
        latch: Empty unless the servos are cheap ones.
    """

    offset: Tensor
    lag_bound: Tensor
    latch: LatchState


@dataclass(frozen=True)
class BiasObserver:
    lag_kept: float
    gain: float
    max_offset: Tensor
    latch: RestLatch | None

    @classmethod
    def of(cls, arm: Arm, control_hz: float, disturbances: Disturbances) -> "BiasObserver":
        kept = float(np.exp(-1 / (LAG_SECONDS * control_hz)))
        units = joint_units(arm.description, arm.reach)
        latch = RestLatch.of(disturbances, units, control_hz, LAG_FACTOR / (1 - kept))
        return cls(kept, OBSERVER_GAIN / control_hz, float32(MAX_OFFSET * units), latch)

    @property
    def widths(self) -> ObserverState:
        joints = len(self.max_offset)
        return ObserverState(joints, joints, self.latch.widths if self.latch else {})

    def corrected(self, state: ObserverState, error: Tensor) -> ObserverState:
        """b ← b + k deadzone(error − b, lag bound); `error` is the reading less the command."""
        surprise, latch = error - state.offset, state.latch
        change = self.gain * (surprise - between(surprise, -state.lag_bound, state.lag_bound))
        if self.latch:
            change, latch = self.latch.adjusted(latch, change, surprise, state.lag_bound)
        offset = between(state.offset + change, -self.max_offset, self.max_offset)
        return ObserverState(offset, state.lag_bound, latch)

    def after(self, state: ObserverState, command_step: Tensor) -> ObserverState:
        size = namespace(command_step).abs(command_step)
        return state._replace(lag_bound=self.lag_kept * state.lag_bound + LAG_FACTOR * size)
