"""What the loop's own thread does: send on time until the arm is at rest."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.loop.command_source import CommandSource, RunEnd
from pg_arm_deploy.loop.goal_queue import GoalQueue
from pg_arm_deploy.loop.interpolator import Interpolator
from pg_arm_deploy.loop.policy_step import REMEMBERED_TICKS, PolicyStep
from pg_arm_deploy.loop.rate import Rate, SimulatedRate
from pg_arm_deploy.loop.time_scaling import TimeScaling

# After this long without a target, a servo has stopped at its last one. Braking commands would
# then throw it forward again, so none are sent.
MAX_SILENCE = 0.25  # s
MAX_SIMULATED_SILENCE = 10.0  # s; an arm whose time waits for the sends can only have hung
HEAD_START = 0.005  # s before it is needed, at which a fast servo's next command is begun
MAX_MISSED = 0.5  # of the deadlines within a second


class Sender:
    """Hands `send` a target at each deadline.

    Attributes:
        at_rest: Whether the targets were brought to a standstill.
        is_over: Set once nothing more will be sent.
        lateness: How late the thread woke for each send [s].
    """

    def __init__(
        self,
        send: Callable[[Array], None],
        source: CommandSource,
        step: PolicyStep,
        end: RunEnd,
        scaling: TimeScaling,
        goal_queue: GoalQueue,
        control_hz: int,
        send_hz: float,
        real_time: bool,
    ) -> None:
        self._send, self._source, self._step, self._end = send, source, step, end
        self._scaling, self._hz, self._speed = scaling, send_hz, goal_queue.speed
        will_vary = any(move.speed != 1 for move in goal_queue.moves)
        self._interpolator = Interpolator(step.command, control_hz, send_hz, scaling, will_vary)
        self._sends_a_reading, self._sends_unread = math.ceil(send_hz / control_hz), 0
        self._real_time = real_time
        self._worker = ThreadPoolExecutor(1, "pg_arm policy")
        self._coming: Future[Array] | None = None
        self._misses = deque[float](maxlen=round(MAX_MISSED * send_hz))
        self.lateness = deque[float](maxlen=REMEMBERED_TICKS)
        self.at_rest = self._has_braked = self._is_retreating = False
        self.is_over = threading.Event()

    def start(self) -> None:
        self.rate = Rate(self._hz) if self._real_time else SimulatedRate(self._hz)
        self._last_sent = time.monotonic()
        threading.Thread(target=self._run, name="pg_arm loop", daemon=True).start()

    def is_silent(self) -> bool:
        """Whether the arm has been left without a target for too long. That ends the run."""
        allowed = MAX_SILENCE if self._real_time else MAX_SIMULATED_SILENCE
        if (silence := time.monotonic() - self._last_sent) > allowed:
            cause = f"The loop or its driver stalled: nothing was sent for {silence:.2f} s."
            self._end("fault", cause)
            self.is_over.set()
        return self.is_over.is_set()

    def _run(self) -> None:
        with self._worker, self._end.on_error():
            while not self.is_over.is_set():
                self._keep_fed()
                if self.is_silent():
                    return
                self._send_next()
                if self._interpolator.is_at_rest and (self._scaling.is_stopped or self._has_braked):
                    if self._step.is_following or self._is_retreating:
                        self.at_rest = True
                        break
                    self._begin_retreat()
                self._wait()
        self.is_over.set()

    def _begin_retreat(self) -> None:
        if self._coming:
            self._coming.result()
        trail, self._coming = self._interpolator.trail, None
        self._step.plan_retreat(trail)
        self._scaling.reset(self._speed.wanted)
        self._interpolator.reset(trail[-1])
        self._is_retreating, self._has_braked = True, False

    def _send_next(self) -> None:
        # Below the top speed, slowing time to a halt stops the arm sooner than braking alone.
        is_stopping = self._end.why and not self._is_retreating
        self._scaling.wanted = 0 if is_stopping else self._speed.wanted
        with self._end.on_error():  # Whatever is wrong, the next try may still get through.
            self._send(target := self._interpolator.target())
            if not self.is_silent():
                self._interpolator.advance(target)
                self._last_sent, self._speed.actual = time.monotonic(), self._scaling.highest

    def _keep_fed(self) -> None:
        """For a fast servo, another thread works the next command out while the sends go on."""
        interpolator, ahead = self._interpolator, int(HEAD_START * self._hz) * self._real_time
        self._sends_unread += 1
        if ahead and not self._coming and interpolator.runs_out_within(ahead):
            self._coming = self._worker.submit(self._next_command)
        if interpolator.runs_out_within(0):
            interpolator.push(self._coming.result() if self._coming else self._next_command())
            self._coming, self._sends_unread = None, 0
            self._has_braked = bool(self._end.why) and self._step.has_braked
        elif self._sends_unread >= self._sends_a_reading:
            self._sends_unread = 0
            self._worker.submit(self._source.watch) if ahead else self._source.watch()

    def _next_command(self) -> Array:
        return self._source.next_command(self.rate.elapsed(), self._interpolator.needs_rest)

    def _wait(self) -> None:
        missed = self.rate.missed
        self.lateness.append(self.rate.wait())
        now = time.monotonic()
        self._misses.extend([now] * min(self.rate.missed - missed, round(self._hz)))
        if len(self._misses) == self._misses.maxlen and now - self._misses[0] < 1:
            self._end("fault", "The loop overruns: it missed half of the last second's deadlines.")
