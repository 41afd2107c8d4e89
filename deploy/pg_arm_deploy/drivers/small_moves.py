"""Small moves of one joint at a time, which the policy's guard has cleared before they begin.

The file plans them for an arm that follows perfectly. Given the real readings, its observer would
hide the flaws that the moves are to find, and would run away on a driver with a wrong sign.
"""

import contextlib
import itertools
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.checked import CheckedDriver
from pg_arm_deploy.drivers.following import joint_scale
from pg_arm_deploy.drivers.limits import rate_limits, top_speed
from pg_arm_deploy.drivers.protocol import Driver, call_if_present
from pg_arm_deploy.loop.options import LoopOptions
from pg_arm_deploy.loop.rate import Rate

HOLD_SECONDS = 0.5  # after each ramp, for the file's smoothing and the servo's lag
PLAN_ERROR = 0.1  # of a move, by which the plan may miss it, or stir another joint
SLOWER = 1.1  # times the least by which a ramp that is too quick must be stretched
MAX_RAMP_SECONDS = 20
READ_HZ = 100  # More readings tell no more of a servo, and would hold a fast one's sends up.


class Trace(NamedTuple):
    """What was sent and read in one move, in the policy's order of joints.

    Attributes:
        send_times: By `time.monotonic` [s]; likewise `read_times`, which are the driver's.
        calls: How long each send took [s].
    """

    send_times: Array
    targets: Array
    read_times: Array
    readings: Array
    calls: Array


class SmallMoves:
    """Making one starts the driver. Plans follow on from each other, and are played in that order.

    Attributes:
        start: Where the arm was at rest.
        send_hz: The rate at which a run would send too.
    """

    def __init__(self, controller: Controller, driver: Driver, arm: CheckedDriver) -> None:
        require_joint_goals(controller)
        self._file, self._driver, self._arm = Controller(controller.file), driver, arm
        options, limits = LoopOptions(), controller.limits
        top = min(top_speed(controller, driver)[0], 1)
        shares = np.array([min(options.start_speed(driver), top), top**2, top**3])
        self._max_rates = rate_limits(controller) * shares[:, None]
        self._max_gap = options.max_gap * joint_scale(controller)
        self.send_hz = options.send_hz(controller.control_hz, driver)
        call_if_present(driver, "start", self.send_hz)
        self.start = self._sent = arm.read_at_rest()
        self._inside = self._planned = np.clip(self.start, limits.lower, limits.upper)

    def plan(self, joint: int, size: float, shares: Sequence[float], seconds: float) -> list[Array]:
        """The targets (ticks, joints) of a move to each of `shares` of `size` from the start.

        They go towards the middle of the joint's range or, if the guard objects, away from it.

        Args:
            seconds: For a ramp, unless the arm's limits or its default speed need longer.
        """
        file, before = self._file, (self._file.state, self._planned)
        limits, name = file.limits, file.joint_names[joint]
        inward = 1 if self._inside[joint] < (limits.lower[joint] + limits.upper[joint]) / 2 else -1
        for way in (inward, -inward):
            step = way * size * (np.arange(len(self.start)) == joint)
            goals = self._inside + np.outer([0, *shares], step)
            in_range = np.all((limits.lower <= goals) & (goals <= limits.upper))
            while in_range and seconds < MAX_RAMP_SECONDS:
                file.state, self._planned = before
                moves = [self._ramp(*ends, seconds) for ends in itertools.pairwise(goals)]
                path = np.vstack([*3 * [before[1]], *moves])
                misses = [move[-1] - goal for move, goal in zip(moves, goals[1:], strict=True)]
                stirred = (path - self._inside) * (step == 0)
                if np.abs([*misses, *stirred]).max() > PLAN_ERROR * size:
                    break
                if (haste := self._haste(path)) <= 1:
                    # An arm that is just outside a limit is moved from where it is.
                    return [move + (self.start - self._inside) for move in moves]
                seconds *= SLOWER * haste
        raise PgArmError(
            f"The policy finds no way to move '{name}' alone by {size:.3f} from here, so nothing "
            "was moved. Put the arm well clear of itself, its cell and its joints' limits."
        )

    def play(self, move: Array) -> Trace:
        """Send a planned move. If anything goes wrong, or on Ctrl-C, the arm is halted."""
        path, sends = np.vstack([self._sent, move]), self.send_hz / self._file.control_hz
        ticks = np.arange(1, np.ceil(len(move) * sends) + 1) / sends
        targets = np.transpose([np.interp(ticks, range(len(path)), each) for each in path.T])
        low, high = path.min(axis=0) - self._max_gap, path.max(axis=0) + self._max_gap
        arm, rate, calls = self._arm, Rate(self.send_hz), []
        arm.sent.clear()
        arm.readings.clear()
        try:
            for count, target in enumerate(targets):
                began = time.perf_counter()
                arm.send(target)
                calls.append(time.perf_counter() - began)
                rate.wait()
                if count % np.ceil(self.send_hz / READ_HZ) == 0:
                    reading = arm.read()
                    if np.any((reading < low) | (reading > high)):
                        raise PgArmError(
                            "The arm moves far from where it is sent. Check the joints' units, "
                            "signs and order."
                        )
        except BaseException:
            with contextlib.suppress(Exception):  # The first error is the one to tell.
                call_if_present(self._driver, "halt")
            raise
        self._sent = move[-1]
        columns = (*zip(*arm.sent, strict=True), *zip(*arm.readings, strict=True), calls)
        return Trace(*map(np.array, columns))

    def _ramp(self, start: Array, end: Array, seconds: float) -> Array:
        file, targets = self._file, []
        nothing = () if file.max_obstacles or file.max_shapes else None
        for tick in range(1, round((seconds + HOLD_SECONDS) * file.control_hz) + 1):
            share = (1 - np.cos(np.pi * min(tick / (seconds * file.control_hz), 1))) / 2
            goal = start + share * (end - start)
            self._planned = file.step(self._planned, goal_joints=goal, obstacles=nothing)
            targets.append(self._planned)
        return np.array(targets, float)

    def _haste(self, path: Array) -> float:
        """By what factor `path` is quicker than the limits of velocity, acceleration and jerk."""
        hz, orders = self._file.control_hz, np.arange(1, 4)
        peaks = [np.abs(np.diff(path, n, axis=0)).max(axis=0) * hz**n for n in range(1, 4)]
        return float(((peaks / self._max_rates).max(axis=1) ** (1 / orders)).max())


def require_joint_goals(controller: Controller) -> None:
    if controller.file.metadata["format_version"] == 1:
        raise PgArmError(
            f"{controller.file.path} has format 1, which cannot guard a move to joint angles. "
            "Write it anew from its run, with `pg-arm export RUN`."
        )


def require_followed(there: Trace, back: Trace, names: Sequence[str], allowed: Array) -> None:
    """Refuse unless, on its way back, the joint that was sent went as far, and no other did.

    Args:
        allowed: By how much each joint may miss what it was sent, (joints,) [rad or m].
    """
    sent, moved = there.targets[-1] - back.targets[-1], there.readings[-1] - back.readings[-1]
    joint, is_off = int(np.argmax(np.abs(sent) / allowed)), np.abs(moved - sent) > allowed
    for other in np.flatnonzero(is_off & (np.arange(len(names)) != joint)).tolist():
        raise PgArmError(f"'{names[other]}' moved instead. Check the order of the joints.")
    if is_off[joint]:
        raise PgArmError(
            f"'{names[joint]}' moved {moved[joint] / sent[joint]:.2f} times as far as it was sent. "
            "Check its units and its sign, and that its motor is on."
        )
