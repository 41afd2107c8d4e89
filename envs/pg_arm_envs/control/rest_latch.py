"""Bringing the commands to rest on servos with play or coarse encoders.

There the bias observer alone would hunt for ever after an error that no command can remove. So a
joint's offset is frozen once the joint is as near as its encoder can tell. Until then the offset
creeps, as the observer's own corrections would take seconds to carry a command across the play.
"""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pg_arm_deploy.base.arrays import Array, Tensor, as_float, float32, namespace, sign
from pg_arm_envs.disturbances import FINE_RESOLUTION, SLIDING_SHARE, Disturbances
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.model.arm import Arm, joint_units

LatchState: TypeAlias = dict[str, Tensor]
BAND_STEPS, BAND_SIGMAS = 1.5, 2  # A joint can be placed within a step, and is read within half.
MIN_BAND = 4e-4  # rad, for perfect encoders; under a millimetre on an arm of a metre
SMOOTHING_SECONDS = 0.1  # so that one noisy reading frees no joint
WIDENING_SECONDS = 0.3  # of rest, over which the band doubles, so that noise frees none either
# The creep crosses the whole play in this time, but removes at most this much of the error in a
# second. Any quicker overshoots the band at a delay of 0.15 s.
CROSSING_SECONDS, CREEP_GAIN = 0.8, 6.0
TRAVELLING = 2.0  # times the creep's lag bound, beyond which a joint is on a move of its own
SAMPLES = 256  # of poses, and of signs, among which the worst case is sought
TOLERANCE_STEP = 5e-4  # m


def rest_band(disturbances: Disturbances) -> float:
    """How far from its aim a joint may be left [rad]; 0 if the servos need no latch."""
    resolution, noise = disturbances.resolution[1], disturbances.noise[1]
    if not disturbances.lost_motion and resolution <= FINE_RESOLUTION:
        return 0.0
    slip = (1 - SLIDING_SHARE) * disturbances.friction[1]
    return max(math.hypot(BAND_STEPS * resolution, BAND_SIGMAS * noise, slip), MIN_BAND)


def finest_tolerance(arm: Arm, disturbances: Disturbances) -> float:
    """max ‖J e‖ for e = ± the rest band at each joint, rounded up [m]; 0 with no latch."""
    if not (band := rest_band(disturbances)):
        return 0.0
    rng, limits, shape = np.random.default_rng(0), arm.limits, (SAMPLES, len(arm.home))
    poses = float32(rng.uniform(limits.lower, limits.upper, shape))
    errors = rng.choice([-band, band], shape) * joint_units(arm.description, arm.reach)
    misses = Kinematics.of(arm.description).forward(poses).jacobian @ errors.T
    worst = np.linalg.norm(misses, axis=1).max()
    return round(TOLERANCE_STEP * math.ceil(worst / TOLERANCE_STEP), 6)


@dataclass(frozen=True)
class RestLatch:
    """Its state is zeros at first, each (batch, joints): the smoothed `surprise`, and `rested`,
    which rises to 1 while a joint and its commands are still.

    Attributes:
        band: (joints,) [rad or m].
        creep: The most by which the offset creeps in a tick, (joints,).
        slow_lag: The lag bound under which a joint has all but arrived, (joints,).
    """

    band: Tensor
    creep: Tensor
    slow_lag: Tensor
    period: float

    @classmethod
    def of(
        cls, disturbances: Disturbances, units: Array, control_hz: float, lag_per_step: float
    ) -> "RestLatch | None":
        """`lag_per_step` is the lag bound at a steady step of 1. None if no latch is needed."""
        if not (band := rest_band(disturbances)):
            return None
        creep = disturbances.lost_motion / (CROSSING_SECONDS * control_hz)
        slow_lag = band + TRAVELLING * lag_per_step * creep
        sizes = float32(np.outer([band, creep, slow_lag], units))
        return cls(sizes[0], sizes[1], sizes[2], 1 / control_hz)

    @property
    def widths(self) -> LatchState:
        return dict.fromkeys(("surprise", "rested"), len(self.band))

    def adjusted(
        self, state: LatchState, change: Tensor, surprise: Tensor, lag_bound: Tensor
    ) -> tuple[Tensor, LatchState]:
        """The offset's change, in place of the observer's own `change`, and the next state."""
        xp, size = namespace(surprise), namespace(surprise).abs(surprise)
        kept = math.exp(-self.period / SMOOTHING_SECONDS)
        smooth = surprise + kept * (state["surprise"] - surprise)
        is_near = xp.minimum(size, xp.abs(smooth)) < self.band * (1 + state["rested"])
        is_arriving = lag_bound < self.slow_lag
        creep = xp.minimum(self.creep, size * (CREEP_GAIN * self.period)) * as_float(is_arriving)
        change = xp.where(is_near, 0.0, sign(surprise) * xp.maximum(xp.abs(change), creep))
        rested = xp.clip(state["rested"] + self.period / WIDENING_SECONDS, None, 1.0)
        is_resting = is_near & (lag_bound < self.band)
        return change, {"surprise": smooth, "rested": rested * as_float(is_resting)}
