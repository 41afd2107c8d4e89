"""The loop's work at the policy's rate: read, decide, log, and note why the run must end."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import described
from pg_arm_deploy.drivers.protocol import Driver, call_if_present
from pg_arm_deploy.input_checks import with_spheres
from pg_arm_deploy.inputs import Goal
from pg_arm_deploy.loop.flight_log import FlightLog
from pg_arm_deploy.loop.goal_queue import GoalQueue
from pg_arm_deploy.loop.policy_step import PolicyStep
from pg_arm_deploy.loop.report import Ending
from pg_arm_deploy.shape_rows import WIDTH


class RunEnd:
    """Why the run ends, once it does. The first reason stands, but for a later fault.

    Attributes:
        status: The goals', at the first reason.
    """

    def __init__(self, goal_queue: GoalQueue) -> None:
        self._goal_queue, self.status = goal_queue, goal_queue.status
        self.why: tuple[Ending, str] | None = None

    def __call__(self, ending: Ending, reason: str) -> None:
        if not self.why:
            self.why, self.status = (ending, reason), self._goal_queue.status
        elif ending == "fault" != self.why[0]:
            self.why = (ending, reason)

    @contextlib.contextmanager
    def on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:  # A driver or a goal can fail in any way, or call exit().
            self("fault", described(error))


class CommandSource:
    """Whatever fails, it gives a command. One thread at a time uses it.

    Args:
        timeout: How long to wait for a new reading [s].
        is_done: Asked before each tick, with the seconds run.
    """

    def __init__(
        self,
        step: PolicyStep,
        driver: Driver,
        goal_queue: GoalQueue,
        end: RunEnd,
        log: FlightLog | None,
        timeout: float,
        is_done: Callable[[float], bool],
    ) -> None:
        self._step, self._driver, self._goal_queue, self._end = step, driver, goal_queue, end
        self._log, self._timeout, self._is_done = log, timeout, is_done

    def next_command(self, seconds: float, pause: bool) -> Array:
        """`pause` brakes without ending the run."""
        step, end = self._step, self._end
        with end.on_error():
            step.begin(self._timeout)
        with end.on_error():
            if not end.why and self._is_done(seconds):
                end("finished", "The run is over.")
            if not (end.why or pause) and step.steer(seconds):
                self._show_scene()
        if "command" not in step.entry:
            step.brake("stopped" if end.why else "moving")
        with end.on_error():
            call_if_present(self._driver, "report", self._goal_queue.status)
        if self._log:
            self._log.add(seconds, step.entry)
        return step.command

    def watch(self) -> None:
        """At a low speed ticks are far apart, and faults must not wait for the next."""
        with self._end.on_error():
            self._step.read(self._timeout)

    def _show_scene(self) -> None:
        goal = self._goal_queue.steered_in.allowing_contact().around(Goal())
        has_scene = goal.shapes is not None or goal.obstacles is not None
        if has_scene and (show := getattr(self._driver, "show_scene", None)):
            shapes = with_spheres(goal.shapes, () if goal.obstacles is None else goal.obstacles)[0]
            show(shapes, np.zeros(WIDTH, np.float32) if goal.carried is None else goal.carried)
