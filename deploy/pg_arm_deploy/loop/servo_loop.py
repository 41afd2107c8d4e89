"""One run: the checks before it, the watchdog over it, and the report after it."""

import contextlib
import threading
from collections.abc import Callable

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError, described
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.checked import FIRST_TIMEOUT, CheckedDriver
from pg_arm_deploy.drivers.limits import rate_limits, require_speed, top_speed
from pg_arm_deploy.drivers.protocol import Driver, call_if_present
from pg_arm_deploy.loop.command_source import CommandSource, RunEnd
from pg_arm_deploy.loop.flight_log import FlightLog
from pg_arm_deploy.loop.goal_queue import GoalQueue
from pg_arm_deploy.loop.options import LoopOptions, require_valid_speed
from pg_arm_deploy.loop.policy_step import PolicyStep
from pg_arm_deploy.loop.rehearsal import require_playable
from pg_arm_deploy.loop.report import Ending, RunReport, milliseconds
from pg_arm_deploy.loop.scene_messages import require_free_start
from pg_arm_deploy.loop.sender import HEAD_START, Sender
from pg_arm_deploy.loop.time_scaling import TimeScaling

WATCH_PERIOD = 0.05  # s
READ_SHARE = 0.4  # of the time left for a command that may be spent waiting for a reading
LAST_CALLS_TIMEOUT = 1.0  # s; a driver that has hung may hang in `halt` too


class ServoLoop:
    """Making one checks everything that can be checked before the arm moves.

    Args:
        is_done: Asked before each policy tick, with the seconds run.

    Attributes:
        end: Call it with an ending and its reason, to brake and end the run.
    """

    def __init__(
        self,
        controller: Controller,
        driver: Driver,
        goal_queue: GoalQueue,
        options: LoopOptions,
        is_done: Callable[[float], bool],
    ) -> None:
        self._driver, self._goal_queue, self._dry_run = driver, goal_queue, options.dry_run
        hz, speed = options.send_hz(controller.control_hz, driver), options.start_speed(driver)
        self._top_speed, self.end = top_speed(controller, driver), RunEnd(goal_queue)
        require_speed(speed, self._top_speed)
        self._log, goal_queue.speed.run = None, speed
        with contextlib.ExitStack() as undoing:
            try:
                self._arm = arm = CheckedDriver(driver, controller)
                undoing.callback(arm.close)
                position, surroundings = arm.read_in_range(), goal_queue.surroundings
                require_free_start(surroundings, goal_queue.checker.probe, position)
                require_playable(controller, goal_queue.moves, position, surroundings)
                if options.log:
                    about = {"servo_hz": hz, "speed": speed, "dry_run": options.dry_run}
                    self._log = FlightLog(options.log, controller, arm, goal_queue.speed, about)
                    undoing.callback(self._log.discard)
                if not options.dry_run:
                    call_if_present(driver, "start", hz)
                start = arm.read_at_rest()  # Only now, as an arm may settle when its motors start.
                self._step = PolicyStep(controller, arm, goal_queue, start, options.dry_run)
            except Exception as error:
                raise PgArmError(described(error)) from error
            undoing.pop_all()
        top = max(speed, min(self._top_speed[0], 1))
        if not options.dry_run:
            arm.monitor_from(start, hz, options.max_gap, top)
        real_time = getattr(driver, "real_time", True)
        timeout = READ_SHARE * max(1 / hz, HEAD_START) if real_time else FIRST_TIMEOUT
        self._sender = Sender(
            (lambda _: None) if options.dry_run else arm.send,
            CommandSource(self._step, driver, goal_queue, self.end, self._log, timeout, is_done),
            self._step,
            self.end,
            TimeScaling(goal_queue.speed.wanted, top, rate_limits(controller)),
            goal_queue,
            controller.control_hz,
            hz,
            real_time,
        )

    def set_speed(self, speed: float) -> None:
        require_valid_speed(speed)
        require_speed(speed, self._top_speed)
        self._goal_queue.speed.run = speed

    @property
    def command(self) -> Array:
        """The policy's latest."""
        return self._step.command

    @property
    def position(self) -> Array:
        """Where the arm is: by its last reading, or by its commands in a dry run."""
        return self.command if self._dry_run or self._arm.position is None else self._arm.position

    def run(self) -> RunReport:
        """Send from another thread, while this one watches that it does."""
        if self._log:
            self._log.start_clock()
        self._sender.start()
        while not self._sender.is_over.wait(WATCH_PERIOD):
            self._sender.is_silent()
        assert self.end.why
        ending, reason = self.end.why
        self._goal_queue.end(reason)
        last_calls = threading.Thread(target=self._last_calls, name="pg_arm halt", daemon=True)
        last_calls.start()
        last_calls.join(LAST_CALLS_TIMEOUT)
        self._arm.close()
        if self._log:
            self._log.add(self._sender.rate.elapsed(), {"ending": ending, "reason": reason})
            self._log.close()
        return self._report(ending, reason)

    def _report(self, ending: Ending, reason: str) -> RunReport:
        step, status, sender = self._step, self.end.status, self._sender
        gap, error_mm, position = None, status.error_mm, self._arm.position
        if position is not None and not step.is_following:
            gap = float(np.abs(self._arm.target - position).max())
            error_mm = self._goal_queue.error_mm_at(position)
        return RunReport(
            ending=ending,
            cause=reason if ending == "fault" else None,
            status=status.state,
            reason=status.reason,
            at_rest=sender.at_rest,
            ticks=step.ticks,
            seconds=sender.rate.elapsed(),
            final_error_mm=error_mm,
            vetoes=step.vetoes,
            latency_ms=milliseconds(step.latencies.copy()),
            jitter_ms=milliseconds(sender.lateness.copy()),
            missed_deadlines=sender.rate.missed,
            log_problem=self._log.problem if self._log else None,
            dry_run=self._dry_run,
            target_gap=gap,
        )

    def _last_calls(self) -> None:
        with contextlib.suppress(Exception):  # The report already says what is wrong.
            if not (self._dry_run or (self._sender.at_rest and self._step.is_following)):
                call_if_present(self._driver, "halt")
            call_if_present(self._driver, "report", self._goal_queue.status)
