"""The command of each policy tick: the file's while all is well, and then braking."""

import time
from collections import deque

import numpy as np

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.checked import CheckedDriver
from pg_arm_deploy.limiter import Limiter
from pg_arm_deploy.loop.flight_log import Entry
from pg_arm_deploy.loop.goal_queue import GoalQueue

REMEMBERED_TICKS = 100_000


class PolicyStep:
    """Making one runs a tick that is not sent, which finds bad input and warms onnxruntime up.

    Args:
        patience: How long a tick waits for a new reading [s].
        dry_run: Take the arm to follow the commands, which it is not sent.
    """

    def __init__(
        self,
        controller: Controller,
        link: CheckedDriver,
        goal_queue: GoalQueue,
        patience: float,
        dry_run: bool,
    ) -> None:
        self._controller, self._link, self._goal_queue = controller, link, goal_queue
        self._patience, self._dry_run = patience, dry_run
        self._limiter = Limiter.of(controller.limits, controller.control_hz)
        self.ticks = self.vetoes = 0
        self.is_braking = False
        self.latencies: deque[float] = deque(maxlen=REMEMBERED_TICKS)
        self._start = link.read()
        controller.reset()
        controller.step(self._start, *goal_queue.goal(0.0))
        controller.reset()
        self.command = self._limiter.within_range(float32(self._start))
        self._step = np.zeros_like(self.command)

    def steer(self, seconds: float) -> Entry:
        """Work out `command`; return what to log of the tick."""
        began = time.perf_counter()
        reading = self._link.read(self._patience)
        if not self.ticks:  # The feed begins there too.
            reading = self._start
        elif self._dry_run:
            reading = self.command
        goal = self._goal_queue.goal(seconds)
        self._take(self._controller.step(reading, *goal))
        self.latencies.append(time.perf_counter() - began)
        self._goal_queue.judge()
        vetoed, status = bool(self._controller.signals.vetoed[0]), self._goal_queue.status
        self.ticks, self.vetoes = self.ticks + 1, self.vetoes + vetoed
        given = {name: value for name, value in goal._asdict().items() if value is not None}
        found = {"state": status.state, "error_mm": status.error_mm, "vetoed": vetoed}
        return {"reading": reading, **given, "command": self.command, **found}

    def brake(self) -> Entry:
        """Along the path that the guard has cleared. It needs no reading."""
        self.is_braking = True
        self._take(self._limiter.braked(self.command, self._step))
        return {"command": self.command, "state": "stopped"}

    def _take(self, command: Array) -> None:
        self.command, self._step = command, command - self.command
        if not self._dry_run:
            self._link.expect(command)
