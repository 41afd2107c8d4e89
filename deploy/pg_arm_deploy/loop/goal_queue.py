"""The goals of a run, the obstacles around them, and how far it has got. Any thread may use it."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.inputs import Goal
from pg_arm_deploy.loop.goal_checks import GoalLike, among, checked_copy, require_near
from pg_arm_deploy.loop.tool_probe import ToolProbe
from pg_arm_deploy.signals import Cause, within_tolerance

GoalSource: TypeAlias = GoalLike | Callable[[float], GoalLike]
SETTLING_TICKS = 3  # within the tolerance, so that passing through does not count
LEAVING = 2.0  # tolerances; with less, a noisy reading would make the status flicker
GOALS_A_TURN = 8  # checked before the loop's threads get the interpreter back


class Status(NamedTuple):
    """What the arm is doing, and why. `waypoint` counts from 0, and `error_mm` is measured."""

    state: Literal["moving", "reached", "blocked", "stopped"]
    reason: str
    error_mm: float | None = None
    waypoint: int = 0


class GoalQueue:
    """Obstacles stay until they are set again, or until the turn of a goal that names others."""

    def __init__(
        self,
        controller: Controller,
        goals: Sequence[GoalSource],
        obstacles: ArrayLike | None,
        dry_run: bool,
    ) -> None:
        self._controller, self._changed = controller, threading.Condition()
        self._probe = ToolProbe(controller)
        self._reach = self._probe.reach()
        self._arrival = "Nothing was sent: in this dry run it would be" if dry_run else "It is"
        self._obstacles = None if obstacles is None else self._checked_obstacles(obstacles)
        self._index = self._ticks_near = 0
        self._last_goal: Goal | None = None
        self.status = Status("moving", "")
        self.follow(goals)

    def follow(self, goals: Sequence[GoalSource]) -> None:
        """Replace what is left to do. If any of `goals` is refused, nothing changes."""
        require(len(goals) > 0, "The list of goals", goals, "at least one long")
        # Checked outside the lock, which the loop needs at every tick.
        sources, obstacles = list[Goal | Callable[[float], GoalLike]](), self._obstacles
        for number, given in enumerate(goals, 1):
            goal = checked_copy(
                self._controller, given(0.0) if callable(given) else given, obstacles
            )
            require_near(goal, self._reach)
            sources.append(given if callable(given) else goal)
            obstacles = among(goal, obstacles).obstacles
            if number % GOALS_A_TURN == 0:
                time.sleep(0)
        with self._changed:
            self._require_running()
            self._sources = sources
            self._begin(0)
            self.status = Status("moving", "It has a new goal.", self.status.error_mm)

    def set_obstacles(self, obstacles: ArrayLike) -> None:
        checked = self._checked_obstacles(obstacles)
        with self._changed:
            self._require_running()
            self._obstacles = checked
            if self.status.state == "blocked":
                self._is_current = False
                self.status = self.status._replace(state="moving", reason="The obstacles changed.")

    def goal(self, seconds: float) -> Goal:
        """The goal to steer for, with the obstacles as they are now."""
        with self._changed:
            source, obstacles, self._is_current = self._sources[self._index], self._obstacles, True
        if isinstance(source, Goal):
            return source._replace(obstacles=obstacles)
        goal = checked_copy(self._controller, source(seconds), obstacles)
        with self._changed:
            if self._is_current:
                self._obstacles = among(goal, self._obstacles).obstacles
        return among(goal, obstacles)

    def update_status(self, position: Array, goal: Goal) -> None:
        """Take in the controller's tick towards `goal`, unless that has been replaced."""
        signals, tolerance = self._controller.signals, self._controller.tolerance
        share = LEAVING if self.status.state == "reached" else 1
        near = within_tolerance(signals.error, signals.angle, tolerance, share)[0]
        if near and goal.goal_orientation is not None:
            # Files of format 1 give the angle of their estimate, which hides a stuck wrist.
            near = within_tolerance(0, self._probe.signals(position, goal).angle, tolerance, share)[
                0
            ]
        error_mm, self._last_goal = 1e3 * float(signals.error[0]), goal
        with self._changed:
            if not self._is_current or self.status.state == "stopped":
                return
            self._ticks_near = self._ticks_near + 1 if near else 0
            status = Status("moving", "It is on its way.", error_mm, self._index)
            if self._ticks_near >= SETTLING_TICKS and self._index + 1 < len(self._sources):
                self._begin(self._index + 1)
                status = status._replace(waypoint=self._index)
            elif self._ticks_near >= SETTLING_TICKS:
                reason = f"{self._arrival} within the tolerance."
                status = status._replace(state="reached", reason=reason)
            elif signals.blocked[0]:
                cause = Cause(int(signals.cause[0])).in_words()
                reason = f"It holds still {error_mm:.1f} mm from the goal: {cause}."
                status = status._replace(state="blocked", reason=reason)
            self.status = status
            self._changed.notify_all()

    def error_mm_at(self, position: Array) -> float | None:
        """Exact, where the signals of a tick hold only for an arm that is near its commands."""
        if self._last_goal is None:
            return None
        return 1e3 * float(self._probe.signals(position, self._last_goal).error[0])

    def end(self, reason: str) -> None:
        with self._changed:
            self.status = self.status._replace(state="stopped", reason=reason)
            self._changed.notify_all()

    def wait(self, timeout: float | None) -> Status:
        with self._changed:
            self._changed.wait_for(lambda: self.status.state != "moving", timeout)
            return self.status

    def _begin(self, index: int) -> None:
        self._index, self._ticks_near, self._is_current = index, 0, False
        if isinstance(source := self._sources[index], Goal):
            self._obstacles = among(source, self._obstacles).obstacles

    def _checked_obstacles(self, obstacles: ArrayLike) -> ArrayLike | None:
        require(obstacles is not None, "obstacles", obstacles, "a list, which may be empty")
        goal = self._probe.origin._replace(obstacles=obstacles)
        return checked_copy(self._controller, goal, None).obstacles

    def _require_running(self) -> None:
        if self.status.state == "stopped":
            raise PgArmError(f"The loop has stopped: {self.status.reason}")
