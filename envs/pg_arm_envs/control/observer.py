"""A bias observer: how far the arm stands from its commands once it has caught up with them.

The law steers setpoint + offset, not the measured position, so a delay cannot make it shake.
Readings correct the offset only by what no delay could explain, such as sag under a load.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, between, float32, namespace
from pg_arm_envs.model.arm import Arm, joint_units

LAG_SECONDS = 0.15  # over which a step fades from the lag bound
LAG_FACTOR = 2.0  # with it, a step counts in full for the first 0.1 s, the longest delay trained
OBSERVER_GAIN = 4.5  # of the unexplained error, a second; more would ring at that delay
MAX_OFFSET = 0.15  # rad; so that an arm which is held fast is not pushed ever harder


class ObserverState(NamedTuple):
    """Zeros at first, each (batch, joints) [rad or m].

    Attributes:
        lag_bound: The most that an arm which follows its commands can be behind them.
    """

    offset: Tensor
    lag_bound: Tensor


@dataclass(frozen=True)
class BiasObserver:
    lag_kept: float
    gain: float
    max_offset: Tensor

    @classmethod
    def of(cls, arm: Arm, control_hz: float) -> "BiasObserver":
        kept = float(np.exp(-1 / (LAG_SECONDS * control_hz)))
        most = float32(MAX_OFFSET * joint_units(arm.description, arm.reach))
        return cls(kept, OBSERVER_GAIN / control_hz, most)

    def corrected(self, state: ObserverState, error: Tensor) -> ObserverState:
        """b ← b + k deadzone(error − b, lag bound); `error` is the reading less the command."""
        surprise = error - state.offset
        unexplained = surprise - between(surprise, -state.lag_bound, state.lag_bound)
        offset = state.offset + self.gain * unexplained
        return state._replace(offset=between(offset, -self.max_offset, self.max_offset))

    def after(self, state: ObserverState, command_step: Tensor) -> ObserverState:
        size = namespace(command_step).abs(command_step)
        return state._replace(lag_bound=self.lag_kept * state.lag_bound + LAG_FACTOR * size)
