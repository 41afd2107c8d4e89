"""Where the arm will stand once it has caught up with its commands.

The law steers that position, not the measured one, so a delay cannot make it shake. Readings
correct it by what no delay could explain, such as sag under a load.
"""

from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, between, float32, namespace
from pg_arm_envs.model.arm import Arm, joint_units

SLACK_SECONDS = 0.15
SLACK_FACTOR = 2.0  # with it, a step counts in full for the first 0.1 s
LEARNING_RATE = 4.5  # of the unexplained gap, a second
MAX_OFFSET = 0.15  # rad; so that an arm which is held fast is not pushed ever harder


@dataclass(frozen=True)
class BiasObserver:
    slack_kept: float
    gain: float
    max_offset: Tensor

    @classmethod
    def of(cls, arm: Arm, control_hz: float) -> "BiasObserver":
        kept = float(np.exp(-1 / (SLACK_SECONDS * control_hz)))
        most = float32(MAX_OFFSET * joint_units(arm.description, arm.reach))
        return cls(kept, LEARNING_RATE / control_hz, most)

    def slack(self, last_slack: Tensor, step: Tensor) -> Tensor:
        """The recent steps, fading: the most that an arm which follows can be behind."""
        return self.slack_kept * last_slack + SLACK_FACTOR * namespace(step).abs(step)

    def offset(self, gap: Tensor, slack: Tensor, last_offset: Tensor) -> Tensor:
        """The lasting part of `gap`, which is the reading less the command."""
        surprise = gap - last_offset
        unexplained = surprise - between(surprise, -slack, slack)
        return between(last_offset + self.gain * unexplained, -self.max_offset, self.max_offset)
