"""Where a cheap servo brings its joint to rest, which is not at its target.

The flaws act on the targets, ahead of the physics, so that they are the same in every simulator.
The encoder is on the joint itself, as an STS3215's is, and so it sees them all.
"""

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.disturbances import SERVO_FLAWS, SLIDING_SHARE, Disturbances
from pg_arm_envs.kinematics.dynamics import gravity_efforts
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.model.workcell import GRAVITY

LOAD_POSES = 256  # among which the worst load is sought


def quantised(values: Array, step: Array) -> Array:
    """To the nearest multiple of `step`, where that is above 0."""
    return np.where(step > 0, np.round(values / np.maximum(step, 1e-12)) * step, values)


class CheapServos:
    """The servos of `count` arms. Each arm's flaws are drawn when it is placed."""

    def __init__(self, arm: Arm, count: int, disturbances: Disturbances) -> None:
        self._arm, self._units = arm, joint_units(arm.description, arm.reach)
        self._lowest, self._highest = np.transpose([getattr(disturbances, n) for n in SERVO_FLAWS])
        self._drawn = np.zeros((count, len(SERVO_FLAWS)))
        self._motor, self._gear = np.zeros((2, count, len(arm.home)))
        shape, limits = (LOAD_POSES, len(arm.home)), arm.limits
        poses = np.random.default_rng(0).uniform(limits.lower, limits.upper, shape)
        self._worst_load = max(np.abs(self._load(poses)).max(), 1e-9)

    def place(self, rows: Array | slice, starts: Array, rng: np.random.Generator) -> None:
        self._drawn[rows] = rng.uniform(
            self._lowest, self._highest, (len(starts), len(SERVO_FLAWS))
        )
        self._motor[rows] = self._gear[rows] = starts

    def rest_positions(self, targets: Array, position: Array, resolution: Array) -> Array:
        """For `targets` (count, steps, joints) in turn, with the arms at `position`.

        A motor stays put until its error exceeds dead band + friction, and then moves until
        dead band + friction / 2 is left. The gear stays within backlash / 2 of the motor.

        Args:
            resolution: The encoders' step, (count,) [rad]. A servo takes its target in such steps.
        """
        dead_band, backlash, friction, sag = self._drawn.T[:, :, None] * self._units
        bent = sag * self._load(position) / self._worst_load if sag.any() else 0
        left, gears = dead_band + SLIDING_SHARE * friction, []
        for target in quantised(targets.swapaxes(0, 1), resolution[:, None] * self._units):
            error = target - self._motor
            is_loose = np.abs(error) > dead_band + friction
            self._motor = np.where(is_loose, target - np.sign(error) * left, self._motor)
            self._gear = self._gear.clip(self._motor - backlash / 2, self._motor + backlash / 2)
            gears.append(self._gear - bent)
        return np.stack(gears, axis=1)

    def arrays(self) -> dict[str, Array]:
        return {"flaws": self._drawn, "motor": self._motor, "gear": self._gear}

    def _load(self, position: Array) -> Array:
        """The share of its effort limit with which each motor holds the arm up."""
        arm = self._arm
        return gravity_efforts(arm.description, -GRAVITY * arm.rig.up, position) / arm.limits.effort
