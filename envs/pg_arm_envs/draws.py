"""Starts and goals: fresh ones over the joints' whole range, or those of past failures."""

from typing import Any

import numpy as np

from pg_arm_deploy.arrays import Array
from pg_arm_envs.arm import Arm
from pg_arm_envs.control.kinematics import Kinematics
from pg_arm_envs.sim.clearance import Clearance
from pg_arm_envs.survey.poses import Poses
from pg_arm_envs.tasks.reach import draw_goals

REMEMBERED_FAILURES = 512


class Draws:
    def __init__(self, arm: Arm, replay_share: float = 0.0) -> None:
        self._arm, self._replay_share = arm, replay_share
        clearance = Clearance(arm.rig, arm.ignored_pairs, arm.snug_pairs)
        kinematics = Kinematics.of(arm.description)
        self.poses = Poses(clearance, kinematics, arm.limits.lower, arm.limits.upper)
        self._failures: Array = np.zeros((0, len(arm.home) + 3))

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Array, Array, Array]:
        """Starts (count, joints), goals (count, 3), and which of them repeat a failure."""
        replayed = rng.random(count) < self._replay_share * bool(len(self._failures))
        cases, fresh = np.empty((count, self._failures.shape[1])), count - int(replayed.sum())
        cases[replayed] = rng.choice(self._failures, count - fresh)
        cases[~replayed, :-3] = self.poses.draw(rng, fresh)
        cases[~replayed, -3:] = draw_goals(self._arm, self.poses, rng, fresh)
        return cases[:, :-3], cases[:, -3:], replayed

    def remember(self, starts: Array, goals: Array) -> None:
        if self._replay_share and len(starts):
            failures = np.vstack([self._failures, np.hstack([starts, goals])])
            self._failures = failures[-REMEMBERED_FAILURES:]

    def snapshot(self) -> dict[str, Any]:
        return {"failures": self._failures.copy()}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._failures = np.array(snapshot["failures"])

    def close(self) -> None:
        self.poses.clearance.close()
