"""Asking a policy's own kinematics where the tool is, without disturbing the run."""

import copy

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.inputs import Goal
from pg_arm_deploy.scene import Pose
from pg_arm_deploy.signals import ANGLE_TOLERANCE, Signals

REACH_SAMPLES = 128  # Random configurations; the farthest is within a tenth of the full reach.
_REACHES: dict[str, float] = {}  # by the file's digest, as each costs that many ticks


class ToolProbe:
    """A file's first tick has no estimate yet, so its signals are those of the reading alone.

    Threads may share one.

    Attributes:
        origin: A goal that the policy takes, at the root frame's origin.
    """

    def __init__(self, controller: Controller) -> None:
        self._controller, self._limits = (
            Controller(controller.file, controller.engine),
            controller.limits,
        )
        self._searching = self._controller
        takes = controller.goal_shapes
        self.origin = Goal(
            np.zeros(3),
            (0, 0, 0, 1) if "goal_orientation" in takes else None,
            () if "obstacles" in takes or "shapes" in takes else None,
        )

    def signals(self, joint_position: Array, goal: Goal) -> Signals:
        fresh = copy.copy(self._controller)
        fresh.step(np.clip(joint_position, self._limits.lower, self._limits.upper), *goal)
        return fresh.signals

    def room(self, joint_position: Array, among: Goal, ticks: int = 1) -> float:
        """The least that the guard sees to the cell and to the scene of `among`, beyond its
        margin [m].

        That to the cell is a lower bound, which tightens with each of `ticks`, and from call to
        call while the arm moves smoothly.
        """
        position = np.clip(joint_position, self._limits.lower, self._limits.upper)
        for _ in range(ticks):
            fresh = self._searching.restarted()
            fresh.step(position, *among._replace(goal_position=np.zeros(3)))
            self._searching = fresh
        return float(fresh.signals.cell_gap[0])

    def tool_pose(self, joint_position: Array) -> Pose:
        position, quaternion = self._controller.forward_kinematics(joint_position)
        return Pose(tuple(position.tolist()), tuple(quaternion.tolist()))

    def measured(self, signals: Signals, joint_position: Array, goal: Goal) -> Signals:
        """A tick's `signals`, all by the reading. A file of format 1 gives the angle of its
        estimate, which hides a stuck wrist."""
        is_estimate = self._controller.file.metadata["format_version"] == 1
        if (
            is_estimate
            and goal.goal_orientation is not None
            and signals.angle < 2 * ANGLE_TOLERANCE
        ):
            return signals._replace(angle=self.signals(joint_position, goal).angle)
        return signals

    def reach(self) -> float:
        """About how far the tool gets from the root frame's origin [m]."""
        if (digest := self._controller.file.digest) not in _REACHES:
            lower, upper = self._limits.lower, self._limits.upper
            positions = np.random.default_rng(0).uniform(lower, upper, (REACH_SAMPLES, len(lower)))
            _REACHES[digest] = float(self.signals(positions, self.origin).error.max())
        return _REACHES[digest]
