"""The goals of a run, and how far it has got with them. Any thread may use this."""

import threading
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.inputs import ANGLE_TOLERANCE, Goal

GoalLike: TypeAlias = Goal | ArrayLike
Aim: TypeAlias = GoalLike | Callable[[float], GoalLike]
SETTLING_TICKS = 3  # within the tolerance, so that passing through does not count
LEAVING = 2.0  # tolerances; with less, a noisy reading would make the status flicker
GUARD_ROOM = 0.01  # m


class Status(NamedTuple):
    """What the arm is doing, and why. `waypoint` counts from 0, and `error_mm` is measured."""

    state: Literal["moving", "reached", "blocked", "stopped"]
    reason: str
    error_mm: float | None = None
    waypoint: int = 0


class GoalQueue:
    """A goal that names no obstacles keeps those of the last one. An empty list clears them."""

    def __init__(self, controller: Controller, goals: Sequence[Aim]) -> None:
        self._controller, self._changed = controller, threading.Condition()
        self._obstacles: ArrayLike | None = None
        self.status = Status("moving", "")
        self.follow(goals)

    def follow(self, goals: Sequence[Aim]) -> None:
        """Replace what is left to do. If any of `goals` is refused, nothing changes."""
        require(len(goals) > 0, "The list of goals", goals, "at least one long")
        with self._changed:
            if self.status.state == "stopped":
                raise PgArmError(f"The loop has stopped: {self.status.reason}")
            aims, obstacles = list[Goal | Callable[[float], GoalLike]](), self._obstacles
            for aim in goals:
                goal = self._checked(aim(0.0) if callable(aim) else aim, obstacles)
                aims.append(aim if callable(aim) else goal)
                obstacles = goal.obstacles
            self._aims, self._index, self._within, self._obstacles = aims, 0, 0, obstacles
            self._is_current = False
            self.status = Status("moving", "It has a new goal.", self.status.error_mm)

    def goal(self, seconds: float) -> Goal:
        with self._changed:
            aim, self._is_current = self._aims[self._index], True
        goal = self._checked(aim(seconds), self._obstacles) if callable(aim) else aim
        with self._changed:
            if self._is_current:
                self._obstacles = goal.obstacles
        return goal

    def judge(self) -> None:
        """Take in the controller's tick towards the last `goal`, unless that has been replaced."""
        _, error, angle, blocked, _, gap = (float(s[0]) for s in self._controller.signals)
        with self._changed:
            if not self._is_current or self.status.state == "stopped":
                return
            slack = LEAVING if self.status.state == "reached" else 1
            near = error <= slack * self._controller.tolerance and angle <= slack * ANGLE_TOLERANCE
            self._within = self._within + 1 if near else 0
            if self._within >= SETTLING_TICKS and self._index + 1 < len(self._aims):
                self._index, self._within = self._index + 1, 0
            status = Status("moving", "It is on its way.", 1e3 * error, self._index)
            if self._within >= SETTLING_TICKS:
                status = status._replace(state="reached", reason="It is within the tolerance.")
            elif blocked:
                cause = "a collision is in the way" if gap < GUARD_ROOM else "it finds no way there"
                reason = f"It holds still {1e3 * error:.1f} mm from the goal: {cause}."
                status = status._replace(state="blocked", reason=reason)
            self.status = status
            self._changed.notify_all()

    def end(self, reason: str) -> None:
        with self._changed:
            self.status = self.status._replace(state="stopped", reason=reason)
            self._changed.notify_all()

    def wait(self, timeout: float | None) -> Status:
        with self._changed:
            self._changed.wait_for(lambda: self.status.state != "moving", timeout)
            return self.status

    def _checked(self, given: GoalLike, obstacles: ArrayLike | None) -> Goal:
        """A copy, which the caller can no longer change."""
        goal = given if isinstance(given, Goal) else Goal(given)
        if goal.obstacles is None:
            goal = goal._replace(obstacles=obstacles)
        inputs = self._controller.checked(goal)
        return Goal(**{name: values[0] for name, values in inputs.items()})
