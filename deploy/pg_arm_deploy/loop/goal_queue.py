"""The goals of a run, what is around the arm, and how far it has got. Any thread may use it."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.inputs import Goal
from pg_arm_deploy.loop.goal_checks import GoalChecker
from pg_arm_deploy.loop.move import Move
from pg_arm_deploy.loop.progress import Progress
from pg_arm_deploy.loop.scene_checks import require_fit, require_handling
from pg_arm_deploy.loop.scene_messages import why_blocked
from pg_arm_deploy.loop.speed import Speed
from pg_arm_deploy.loop.surroundings import Surroundings
from pg_arm_deploy.loop.waypoint import GoalSource
from pg_arm_deploy.signals import Cause


class Status(NamedTuple):
    """What the arm is doing, and why. `waypoint` counts from 0, and `error_mm` is measured."""

    state: Literal["moving", "reached", "blocked", "stopped"]
    reason: str
    error_mm: float | None = None
    waypoint: int = 0


class GoalQueue:
    """Obstacles stay until they are set again, or until the turn of a goal that names others.

    Attributes:
        moves: The whole program, with the moves that are done.
        steered_in: The surroundings that the last `goal` gave.
    """

    def __init__(
        self,
        checker: GoalChecker,
        goals: Sequence[GoalSource],
        surroundings: Surroundings,
        dry_run: bool,
    ) -> None:
        self.checker, self._controller = checker, checker.controller
        self._changed, self.speed = threading.Condition(), Speed()
        self._arrival = "Nothing was sent: in this dry run it would be" if dry_run else "It is"
        self.surroundings = self.steered_in = surroundings
        self._last_goal: Goal | None = None
        self.status = Status("moving", "")
        self.follow(checker.program(goals, surroundings))

    def checked(self, goals: Sequence[GoalSource]) -> list[Move]:
        """What `follow` takes. It is worked out without the lock, which every tick needs."""
        return self.checker.program(goals, self.surroundings, self._move)

    def follow(self, moves: list[Move]) -> None:
        """Replace what is left to do."""
        with self._changed:
            self._require_running()
            self.moves = moves
            self._begin(0)
            self.status = Status("moving", "It has a new goal.", self.status.error_mm)

    def change_surroundings(self, change: Callable[[Surroundings], Surroundings]) -> None:
        """`change` runs under the lock, so that no thread undoes another's. It must be quick."""
        with self._changed:
            self._require_running()
            changed = change(self.surroundings)
            if self.status.state != "reached":  # No pick makes a free move less guarded.
                changed = replace(changed, allows_contact=self.surroundings.allows_contact)
            require_fit(self._controller, changed)
            self.surroundings = changed
            if self.status.state == "blocked":
                self._is_current = False
                self.status = self.status._replace(state="moving", reason="The scene changed.")

    def goal(self, seconds: float) -> Goal:
        """The goal to steer for, with the surroundings as they are now."""
        with self._changed:
            move, surroundings, self._is_current = self._move, self.surroundings, True
        if source := move.source:
            move = self.checker.move(source(seconds), surroundings, None)._replace(source=source)
            require_handling(move, surroundings)
            with self._changed:
                if self._is_current:
                    self._take(move)
                    surroundings = self.surroundings
        self.steered_in = surroundings
        return surroundings.around(move.goal._replace(obstacles=None))

    def update_status(self, position: Array, goal: Goal, seconds: float) -> float | None:
        """Take in the controller's tick towards `goal`, unless that has been replaced.

        Returns:
            The gripper's opening, at the tick at which a waypoint asks for one.
        """
        signals = self.checker.probe.measured(self._controller.signals, position, goal)
        error_mm, self._last_goal = 1e3 * float(signals.error[0]), goal
        left = self.steered_in.contacts_left(self._move, self.checker.probe, position)
        with self._changed:
            if not self._is_current or self.status.state == "stopped":
                return None
            self.surroundings = self.surroundings.without_contact(left)
            move, status = self._move, Status("moving", "It is on its way.", error_mm, self._index)
            phase = self._progress.phase(move, signals, seconds)
            if phase == "done" and not self._has_handled:
                self._handle_part(move, position)
            if phase in ("arriving", "waiting"):
                status = status._replace(reason="It waits at the waypoint.")
            elif phase == "blocked":
                cause = why_blocked(Cause(int(signals.cause[0])), goal, self.steered_in)
                reason = f"It holds still {error_mm:.1f} mm from the goal: {cause}."
                status = status._replace(state="blocked", reason=reason)
            elif phase == "done" and self._index + 1 == len(self.moves):
                reason = f"{self._arrival} within the tolerance."
                status = status._replace(state="reached", reason=reason)
            elif phase == "done" and self.speed.slow_to(self.moves[self._index + 1].speed):
                self._begin(self._index + 1)
                status = status._replace(waypoint=self._index)
            self.status = status
            self._changed.notify_all()
            return move.gripper if phase == "arriving" else None

    def error_mm_at(self, position: Array) -> float | None:
        """Exact, where the signals of a tick hold only for an arm that is near its commands."""
        if self._last_goal is None:
            return None
        return 1e3 * float(self.checker.probe.signals(position, self._last_goal).error[0])

    def end(self, reason: str) -> None:
        with self._changed:
            self.status = self.status._replace(state="stopped", reason=reason)
            self._changed.notify_all()

    def wait(self, timeout: float | None) -> Status:
        with self._changed:
            self._changed.wait_for(lambda: self.status.state != "moving", timeout)
            return self.status

    def _begin(self, index: int) -> None:
        self._index, self._is_current, self._has_handled = index, False, False
        self._progress = Progress(self._controller.tolerance, index + 1 == len(self.moves))
        self._take(self.moves[index])

    def _take(self, move: Move) -> None:
        self._move, self.speed.waypoint = move, move.speed
        self.surroundings = self.surroundings.during(move)

    def _handle_part(self, move: Move, position: Array) -> None:
        self._has_handled = True
        if move.pick_up is not None or move.put_down:
            changed = self.surroundings.after(move, self.checker.probe.tool_pose(position))
            require_fit(self._controller, changed)
            self.surroundings = changed

    def _require_running(self) -> None:
        if self.status.state == "stopped":
            raise PgArmError(f"The loop has stopped: {self.status.reason}")
