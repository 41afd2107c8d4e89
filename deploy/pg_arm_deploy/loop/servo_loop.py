"""What the loop's thread does: send on time, and brake however the run ends."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError, described
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.checked import CheckedDriver
from pg_arm_deploy.drivers.limits import require_speed, top_speed
from pg_arm_deploy.drivers.protocol import Driver, call_if_present
from pg_arm_deploy.loop.flight_log import FlightLog
from pg_arm_deploy.loop.goal_queue import GoalQueue
from pg_arm_deploy.loop.interpolator import Interpolator
from pg_arm_deploy.loop.options import LoopOptions
from pg_arm_deploy.loop.policy_step import REMEMBERED_TICKS, PolicyStep
from pg_arm_deploy.loop.rate import Rate
from pg_arm_deploy.loop.report import Ending, RunReport, milliseconds

# After this long without a target, a servo has stopped at its last one. Braking commands would
# then throw it forward again, so none are sent.
MAX_SILENCE = 0.25  # s
WATCH_PERIOD = 0.05  # s
HEAD_START = 0.005  # s
MAX_MISSED = 0.5  # of the deadlines within a second


class ServoLoop:
    """Making one checks everything that can be checked before the arm moves.

    Args:
        is_done: Asked before each policy tick, with the seconds run.
    """

    def __init__(
        self,
        controller: Controller,
        driver: Driver,
        goal_queue: GoalQueue,
        options: LoopOptions,
        is_done: Callable[[float], bool],
    ) -> None:
        self._driver, self._goal_queue, self._is_done = driver, goal_queue, is_done
        self._hz, self._dry_run = options.send_hz(controller.control_hz, driver), options.dry_run
        speed = options.start_speed(driver)
        require_speed(speed, top_speed(controller, driver))
        patience = 0.4 * max(1 / self._hz, HEAD_START)
        with contextlib.ExitStack() as undoing:
            try:
                self._link = CheckedDriver(driver, controller, options.max_gap)
                undoing.callback(self._link.close)
                self._policy_step = PolicyStep(
                    controller, self._link, goal_queue, patience, self._dry_run
                )
                if not self._dry_run:
                    call_if_present(driver, "start", self._hz)
            except Exception as error:
                raise PgArmError(described(error)) from error
            self._log = FlightLog(options.log, controller) if options.log else None
            undoing.pop_all()
        self._feed = Interpolator(
            self._policy_step.command, speed * controller.control_hz / self._hz
        )
        self._ticker, self._last_sent = Rate(self._hz), time.monotonic()
        self._planner = ThreadPoolExecutor(1, "pg_arm policy")
        self._coming: Future[Array] | None = None
        self._lateness: deque[float] = deque(maxlen=REMEMBERED_TICKS)
        self._misses: deque[float] = deque(maxlen=round(MAX_MISSED * self._hz))
        self._ending: tuple[Ending, str] | None = None
        self._last_status, self._at_rest, self._landed = goal_queue.status, False, threading.Event()

    def end(self, ending: Ending, reason: str) -> None:
        """Brake from the next policy tick on. The first reason stands, but for a later fault."""
        if not self._ending:
            self._ending, self._last_status = (ending, reason), self._goal_queue.status
        elif ending == "fault" != self._ending[0]:
            self._ending = (ending, reason)

    def fly(self) -> RunReport:
        """Send from another thread, while this one watches that it does."""
        self._ticker, self._last_sent = Rate(self._hz), time.monotonic()
        threading.Thread(target=self._send_until_at_rest, name="pg_arm loop", daemon=True).start()
        while not self._landed.wait(WATCH_PERIOD):
            self._is_silent()
        assert self._ending
        ending, reason = self._ending
        if not (self._at_rest or self._dry_run):
            halting = threading.Thread(target=self._halt, name="pg_arm halt", daemon=True)
            halting.start()
            halting.join(1.0)
        self._goal_queue.end(reason)
        self._planner.shutdown(wait=False)
        self._link.close()
        if self._log:
            self._log.add({"time": self._ticker.elapsed(), "ending": ending, "reason": reason})
            self._log.close()
        return self._report(ending, reason)

    def _send_until_at_rest(self) -> None:
        while not self._landed.is_set():
            self._keep_fed()
            if self._is_silent():
                return
            try:
                if not self._dry_run:
                    self._link.send(self._feed.target())
            except Exception as error:  # Whatever is wrong, the next try may still get through.
                self.end("fault", described(error))
            else:
                if self._is_silent():
                    return
                self._feed.advance()
                self._last_sent = time.monotonic()
            if self._policy_step.is_braking and self._feed.is_at_rest:
                self._at_rest = True
                self._landed.set()
            else:
                self._wait()

    def _keep_fed(self) -> None:
        """For a fast servo, another thread works the next command out while the sends go on."""
        ahead = int(HEAD_START * self._hz)
        if ahead and not self._coming and self._feed.runs_out_within(ahead):
            self._coming = self._planner.submit(self._next_command)
        if self._feed.runs_out_within(0):
            self._feed.push(self._coming.result() if self._coming else self._next_command())
            self._coming = None

    def _next_command(self) -> Array:
        seconds, entry = self._ticker.elapsed(), None
        try:
            if not self._ending and self._is_done(seconds):
                self.end("finished", "The run is over.")
            entry = None if self._ending else self._policy_step.steer(seconds)
            call_if_present(self._driver, "report", self._goal_queue.status)
        except Exception as error:  # A driver or a goal can fail in any way.
            self.end("fault", described(error))
        entry = entry or self._policy_step.brake()
        if self._log:
            self._log.add({"time": seconds, **entry})
        return self._policy_step.command

    def _wait(self) -> None:
        missed = self._ticker.missed
        self._lateness.append(self._ticker.wait())
        now = time.monotonic()
        self._misses.extend([now] * min(self._ticker.missed - missed, round(self._hz)))
        if len(self._misses) == self._misses.maxlen and now - self._misses[0] < 1:
            self.end("fault", "The loop overruns: it missed half of the last second's deadlines.")

    def _is_silent(self) -> bool:
        """Whether the arm has been left without a target for too long. That ends the run."""
        if (silence := time.monotonic() - self._last_sent) > MAX_SILENCE:
            self.end(
                "fault", f"The loop or its driver stalled: nothing was sent for {silence:.2f} s."
            )
            self._landed.set()
        return self._landed.is_set()

    def _halt(self) -> None:
        with contextlib.suppress(Exception):  # The report already says that it was not braked.
            call_if_present(self._driver, "halt")

    def _report(self, ending: Ending, reason: str) -> RunReport:
        policy_step, status = self._policy_step, self._last_status
        return RunReport(
            ending=ending,
            cause=reason if ending == "fault" else None,
            status=status.state,
            reason=status.reason,
            at_rest=self._at_rest,
            ticks=policy_step.ticks,
            seconds=self._ticker.elapsed(),
            final_error_mm=status.error_mm,
            vetoes=policy_step.vetoes,
            latency_ms=milliseconds(policy_step.latencies.copy()),
            jitter_ms=milliseconds(self._lateness.copy()),
            missed_deadlines=self._ticker.missed,
            log_problem=self._log.problem if self._log else None,
        )
