"""The command of each policy tick: the file's while all is well, and then braking."""

import time
from collections import deque

import numpy as np

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.checked import CheckedDriver
from pg_arm_deploy.drivers.following import NotFollowing
from pg_arm_deploy.drivers.limits import rate_limits
from pg_arm_deploy.inputs import Goal
from pg_arm_deploy.loop.flight_log import Entry
from pg_arm_deploy.loop.goal_queue import GoalQueue
from pg_arm_deploy.loop.splines import retrace, straight_move

REMEMBERED_TICKS = 100_000  # of latency, for the report: an hour at 30 Hz
INSET = 2e-6  # rad; a few float32 steps, by which the file keeps inside its limits


class PolicyStep:
    """A tick is `begin`, and then `steer` or `brake`, which set `command` and fill `entry`.

    Making one runs a tick that is not sent, which finds bad input and warms onnxruntime up.

    Args:
        start: Where the arm is at rest. From just outside a limit, it is first eased in.
        dry_run: Take the arm to follow the commands, which it is not sent.

    Attributes:
        entry: What to log of this tick.
        is_following: False once the arm has failed to follow its commands.
    """

    def __init__(
        self,
        controller: Controller,
        arm: CheckedDriver,
        goal_queue: GoalQueue,
        start: Array,
        dry_run: bool,
    ) -> None:
        self._controller, self._arm, self._goal_queue = controller, arm, goal_queue
        self._dry_run, hz = dry_run, controller.control_hz
        self._max_differences = rate_limits(controller) / hz ** np.arange(1, 4)[:, None]
        self.ticks = self.vetoes = 0
        self.latencies = deque[float](maxlen=REMEMBERED_TICKS)
        self.entry: Entry = {}
        self.command, self.is_following = start, True
        self._is_steering = self._is_braking = False
        self._planned = deque[Array]()

        limits = controller.limits
        inside = float32(np.clip(start, limits.lower + INSET, limits.upper - INSET))
        if np.abs(inside - start).max() > INSET:
            self._planned.extend(straight_move(start, inside, self._max_differences))
        else:
            self.command = inside
        controller.reset()
        controller.step(inside, *goal_queue.goal(0.0))

    @property
    def has_braked(self) -> bool:
        """Whether every further command of `brake` would be the same."""
        return self._is_braking and not self._planned and not self._arm.is_releasing

    def read(self, timeout: float) -> None:
        """Between ticks too, to notice a fault."""
        try:
            self._arm.read(timeout)
        except NotFollowing:
            self.is_following = False
            raise

    def begin(self, timeout: float) -> None:
        self.entry, self._began = {}, time.perf_counter()
        last = self._arm.position
        try:
            self.read(timeout)
        finally:  # A reading that shows a fault is logged too.
            if self._arm.position is not last:
                self.entry["reading"] = self._arm.position

    def steer(self, seconds: float) -> Goal | None:
        """Returns the goal that was steered for, unless a planned move had to finish first."""
        self._is_braking = False
        if self._planned:
            self._take(self._planned.popleft(), "moving")
            return None
        position, goal = self.entry["reading"], self._goal_queue.goal(seconds)
        if not self._is_steering or self._dry_run:
            # The file's commands begin at the first position that it is given.
            position = self.entry["assumed_position"] = self.command
        if not self._is_steering:
            self._controller.reset()
            self.entry["reset"] = True
        self._take(self._controller.step(position, *goal), "moving")
        self._is_steering = True
        self.latencies.append(time.perf_counter() - self._began)
        self.entry |= {name: value for name, value in goal._asdict().items() if value is not None}
        if goal.shapes is not None:
            self.entry["shape_names"] = self._goal_queue.steered_in.guarded.row_names()
        self.entry["waypoint"] = self._goal_queue.status.waypoint
        if (opening := self._goal_queue.update_status(position, goal, seconds)) is not None:
            self.entry["gripper"] = opening
        vetoed, status = bool(self._controller.signals.vetoed[0]), self._goal_queue.status
        self.ticks, self.vetoes = self.ticks + 1, self.vetoes + vetoed
        self.entry |= {"state": status.state, "error_mm": status.error_mm, "vetoed": vetoed}
        if opening is not None and not self._dry_run:
            self._arm.move_gripper(opening)
        return goal

    def brake(self, state: str) -> None:
        """Along the path that the guard has cleared, which needs no reading."""
        self._is_braking = True
        if self._is_steering:
            self._is_steering = False
            self._planned.extend(self._controller.braking_path()[:, 0])
        self._take(self._planned.popleft() if self._planned else self.command, state)

    def plan_retreat(self, targets: Array) -> None:
        """Have `brake` take the last of `targets` back to the arm, so that it cannot lunge."""
        assert self._arm.monitor and self._arm.position is not None
        monitor = self._arm.monitor
        arm = (self._arm.position, monitor.stuck & np.isnan(monitor.jammed_at))
        self._planned = deque(retrace(targets, *arm, self._max_differences))
        self.command, self._is_steering = targets[-1], False

    def _take(self, command: Array, state: str) -> None:
        self.command = command
        self.entry |= {"command": command, "state": state}
