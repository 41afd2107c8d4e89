"""Starts and goals: fresh ones over the joints' whole range, or those of past failures."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.arrays import Array
from pg_arm_deploy.errors import PgArmError
from pg_arm_envs.arm import Arm
from pg_arm_envs.control.kinematics import Kinematics
from pg_arm_envs.sim.clearance import Clearance
from pg_arm_envs.survey.poses import Poses
from pg_arm_envs.tasks.reach import draw_goals

REMEMBERED_FAILURES = 512
REACH_COPIES = 32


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

    def checked_starts(self, starts: ArrayLike) -> Array:
        """A user's start or starts, (count, joints), if they are within range and free."""
        array, limits = np.array(starts, float, ndmin=2), self._arm.limits
        fits = array.shape[1:] == limits.lower.shape
        if not (fits and np.all((limits.lower <= array) & (array <= limits.upper))):
            raise PgArmError(
                f"A start must lie from {limits.lower} to {limits.upper}; got {array}."
            )
        if not self.poses.clearance.is_free(array, margin=0).all():
            raise PgArmError(f"The arm collides at the start {array.squeeze()}.")
        return array

    def require_reachable(self, goal: Array) -> None:
        attempts = np.tile(goal, (REACH_COPIES, 1))
        if not self.poses.can_reach(np.random.default_rng(0), attempts, self._arm.reach).any():
            raise PgArmError(
                f"The goal ({', '.join(f'{x:g}' for x in goal)}) is out of reach or blocked. Goals "
                f"are in metres from the root frame, and this arm reaches {self._arm.reach:.2f} m."
            )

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
