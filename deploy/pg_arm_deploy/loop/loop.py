"""The real-time loop, as its users meet it."""

import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any

from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.protocol import Driver
from pg_arm_deploy.loop.goal_queue import Aim, GoalQueue, Status
from pg_arm_deploy.loop.options import LoopOptions
from pg_arm_deploy.loop.report import RunReport
from pg_arm_deploy.loop.servo_loop import ServoLoop


class Terminated(SystemExit):
    """SIGTERM came while a loop was running."""


class Loop:
    """Steers an arm in the background for as long as its `with` block lasts, then brakes it.

    The arm must be at rest. In the main thread, Ctrl-C and SIGTERM leave the block; further
    signals wait until the arm has stopped.

    Args:
        goals: Visited in turn. Each is a point, a `Goal`, or a function of the seconds run.
        is_done: Ends the run early; it is given the seconds run and the status.

    Raises:
        PgArmError: If the run cannot begin. Nothing has been sent then.
    """

    def __init__(
        self,
        controller: Controller,
        driver: Driver,
        *goals: Aim,
        options: LoopOptions | None = None,
        is_done: Callable[[float, Status], bool] = lambda *_: False,
    ) -> None:
        self._goal_queue = GoalQueue(controller, goals)
        self._setup = (controller, driver, self._goal_queue, options or LoopOptions())
        self._is_done, self._leaving = is_done, False
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> "Loop":
        self._flight = ServoLoop(*self._setup, lambda seconds: self._is_done(seconds, self.status))
        self._watchdog = ThreadPoolExecutor(1, "pg_arm watchdog")
        self._leaving = True  # No signal may raise before the block is there to brake.
        if threading.current_thread() is threading.main_thread():
            numbers = (signal.SIGINT, signal.SIGTERM)
            self._handlers = {number: signal.signal(number, self._on_signal) for number in numbers}
        self._report: Future[RunReport] = self._watchdog.submit(self._flight.fly)
        self._leaving = False
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._leaving = True
        self._flight.end("interrupted" if kind else "finished", "The caller ended the run.")
        self._watchdog.shutdown()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    @property
    def status(self) -> Status:
        return self._goal_queue.status

    def set_goal(self, goal: Aim) -> None:
        """From any thread, at any rate. A goal that is refused raises here, and changes nothing."""
        self._goal_queue.follow([goal])

    def follow(self, waypoints: Sequence[Aim]) -> None:
        """Stop at each in turn. The status is `moving` until the last, or until one is blocked."""
        self._goal_queue.follow(waypoints)

    def wait(self, timeout: float | None = None) -> Status:
        """Until the arm is no longer `moving`, or for `timeout` seconds."""
        return self._goal_queue.wait(timeout)

    def stop(self) -> None:
        """From any thread: brake, and end the run."""
        self._flight.end("interrupted", "The caller stopped the run.")

    def report(self) -> RunReport:
        """Waits for the run to end."""
        return self._report.result()

    def _on_signal(self, number: int, _: object) -> None:
        self._flight.end("interrupted", f"It received {signal.Signals(number).name}.")
        if not self._leaving:
            self._leaving = True
            raise KeyboardInterrupt if number == signal.SIGINT else Terminated(128 + number)


def run_loop(
    controller: Controller,
    driver: Driver,
    *goals: Aim,
    seconds: float | None = None,
    options: LoopOptions | None = None,
    beside: Callable[[Loop], None] | None = None,
) -> RunReport:
    """Run a `Loop` to its end, which Ctrl-C and SIGTERM bring early.

    Args:
        seconds: How long to run; by default, until the last goal is reached or one is blocked.
        beside: Runs in a thread of its own, and may change the goals. The run waits for it.
    """
    require(seconds is None or seconds > 0, "seconds", seconds, "above 0")

    if not goals and beside is None and hasattr(driver, "goals"):
        delivered = iter(driver.goals())
        goals = tuple(islice(delivered, 1))

        def beside(loop: Loop) -> None:
            for goal in delivered:
                loop.set_goal(goal)

    if not goals:
        raise PgArmError("Give the arm a goal, with --goal, --waypoints or --stream.")

    def accompany() -> None:
        try:
            if beside:
                beside(loop)
        except Exception as error:
            failures.append(error)

    def is_done(elapsed: float, status: Status) -> bool:
        for failure in failures:
            raise failure
        if seconds:
            return elapsed >= seconds
        return companion.ident is not None and not companion.is_alive() and status.state != "moving"

    failures: list[Exception] = []
    companion = threading.Thread(target=accompany, name="pg_arm goals", daemon=True)
    loop = Loop(controller, driver, *goals, options=options, is_done=is_done)
    entered = False
    try:
        with loop:
            entered = True
            companion.start()
            loop.report()
    except (KeyboardInterrupt, Terminated):
        if not entered:
            raise
    return loop.report()
