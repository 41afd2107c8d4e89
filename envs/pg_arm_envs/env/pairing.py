"""Pairing starts with goals that inverse kinematics might have chosen for them.

Training is told each goal's joint angles. Drawn at random, those would often lie a whole turn away,
or beyond the table or the arm itself, where no real solution is taken from.
"""

import numpy as np

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_envs.build.configurations import ConfigurationSampler
from pg_arm_envs.collision.clearance import NONE
from pg_arm_envs.collision.scenery import Scenery
from pg_arm_envs.ik.path_check import PathCheck
from pg_arm_envs.ik.ranking import BLOCKED_COST
from pg_arm_envs.ik.seeds import nearest_turns
from pg_arm_envs.model.arm import Arm, joint_units

ON_THE_WAY = np.linspace(0, 1, 8)[1:-1, None]


class Pairing:
    def __init__(self, arm: Arm, poses: ConfigurationSampler) -> None:
        self._paths, self._reach = PathCheck.of(arm), arm.reach
        self._units, self._range = (
            joint_units(arm.description, arm.reach),
            (poses.lower, poses.upper),
        )

    def cheapest(self, starts: Array, goals: Array, penalty: Array | float = 0) -> Array:
        """For each start, one of its `goals` (starts, alternatives, joints), in its nearest turn.

        Args:
            penalty: What to add to each one's cost, (starts, alternatives) [rad].
        """
        origins = starts[:, None]
        goals = nearest_turns(goals, origins, self._units, *self._range)
        points = origins[:, None] + ON_THE_WAY * (goals - origins)[:, :, None]
        flat = float32(points.reshape(len(starts), -1, starts.shape[1]))
        depth = self._paths.depth(flat, Scenery(starts[:, :0], NONE)).reshape(points.shape[:3])
        blockage = np.sqrt(depth.max(axis=2).clip(0) / self._reach)
        cost = np.linalg.norm((goals - origins) / self._units, axis=2) + BLOCKED_COST * blockage
        return np.asarray(goals[np.arange(len(starts)), (cost + penalty).argmin(axis=1)])
