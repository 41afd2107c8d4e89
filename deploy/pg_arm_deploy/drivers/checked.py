"""A driver as the loop uses it: joints bound by name, and readings checked."""

import math
import time
from collections import deque

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.following import MAX_AGE, FollowingMonitor, joint_scale, trained_worst
from pg_arm_deploy.drivers.protocol import Driver, Reading, call_if_present
from pg_arm_deploy.drivers.reader import Reader

FIRST_TIMEOUT = 2.0  # s for a first reading, and for the arm to settle once its motors are on
REST_SECONDS, REST_READINGS = 0.2, 5  # With the noise band, that finds speeds over 0.02 rad/s.
NOISE_FLOOR = 0.002  # rad; a step of a 12-bit encoder, for a driver that states none
NOISE_SIGMAS = 4  # of the most noise that the policy was trained for
MAX_OUTSIDE = 0.035  # rad; 2°, which is as far as a hobby arm's zeros are off
FULL_TURN = 2 * math.pi


class CheckedDriver:
    """Arrays here are in the controller's order.

    Attributes:
        position: The last reading that was finite and fresh.
        target: The last one that was sent.
        monitor: Set by `monitor_from`.
        readings: The time and position of the latest readings, for a flight log to take.
        sent: Likewise, the targets.
    """

    def __init__(self, driver: Driver, controller: Controller) -> None:
        theirs, ours = list(driver.joint_names), controller.joint_names
        if sorted(theirs) != sorted(ours):
            raise PgArmError(
                f"The policy was made for an arm with the joints {', '.join(ours)}; "
                f"the driver has {', '.join(theirs)}."
            )
        self._driver, self._controller, self._names = driver, controller, ours
        self._to_ours = [theirs.index(name) for name in ours]
        self._to_theirs = [ours.index(name) for name in theirs]
        stated = getattr(driver, "resolution", None)
        self.resolution = np.full(len(ours), 0 if stated is None else stated, float)[self._to_ours]
        noise = NOISE_FLOOR + NOISE_SIGMAS * trained_worst(controller, "noise")
        self.noise_band = noise * joint_scale(controller) + self.resolution
        self._may_wrap = controller.limits.upper - controller.limits.lower > 0.999 * FULL_TURN
        self.position: Array | None = None
        self.monitor: FollowingMonitor | None = None
        self.readings, self.sent = (deque[tuple[float, Array]](maxlen=10_000) for _ in range(2))
        self._reader = Reader(driver)

    def read(self, timeout: float = FIRST_TIMEOUT) -> Array:
        if (reading := self._reader.newest(timeout)) is None:
            raise PgArmError(f"The driver gave no reading within {timeout:g} s.")
        try:
            position = self._accept(reading)
        except PgArmError as error:  # The arm's own word for what is wrong comes first.
            raise type(error)(reading.fault or str(error)) from None
        if reading.fault:
            raise PgArmError(reading.fault)
        return position

    def read_in_range(self) -> Array:
        """A reading that is within the policy's limits, or near enough to be eased in."""
        position, limits = self.read(), self._controller.limits
        outside = np.maximum(limits.lower - position, position - limits.upper)
        too_far = outside > MAX_OUTSIDE * joint_scale(self._controller)
        inside = np.clip(position, limits.lower, limits.upper)
        self._controller.require_in_range(np.where(too_far, position, inside).astype("f4")[None])
        return position

    def read_at_rest(self) -> Array:
        """Wait for the arm to stand still, and refuse one that does not."""
        recent, period = deque[Array](maxlen=REST_READINGS), REST_SECONDS / (REST_READINGS - 1)
        for _ in range(round(FIRST_TIMEOUT / period)):
            recent.append(self.read_in_range())
            spread = np.ptp(np.array(recent), axis=0)
            if len(recent) == REST_READINGS and np.all(spread <= self.noise_band):
                return recent[-1]
            time.sleep(period)
        joint = np.argmax(spread / self.noise_band)
        raise PgArmError(
            f"Joint '{self._names[joint]}' is not at rest: it moved by {spread[joint]:.3f} "
            f"in {REST_SECONDS} s. The arm must stand still when a run begins."
        )

    def monitor_from(self, start: Array, send_hz: float, max_gap: float, top_speed: float) -> None:
        """From now on, `read` raises NotFollowing if the arm does not follow what is sent."""
        is_live = getattr(self._driver, "live_readings", False)
        self.monitor = FollowingMonitor(
            self._controller, start, send_hz, max_gap, self.noise_band, self.resolution, is_live
        )
        self.target, self._max_step = start, top_speed * self._controller.limits.velocity / send_hz

    def send(self, target: Array) -> None:
        """A joint that is surely jammed is not sent its target: see `_released`."""
        began, target = time.monotonic(), self._released(target)
        self._driver.send(target[self._to_theirs].astype(float))
        self.sent.append((began, target))
        self.target = target
        if self.monitor:
            self.monitor.note_sent(target)

    @property
    def is_releasing(self) -> bool:
        """Whether a jammed joint's target is still on its way back."""
        return self.monitor is not None and bool((self._released(self.target) != self.target).any())

    def move_gripper(self, opening: float) -> None:
        call_if_present(self._driver, "gripper", float(opening))

    def close(self) -> None:
        self._reader.close()

    def _released(self, target: Array) -> Array:
        """With each jammed joint's target a step back towards the joint, at its velocity limit.

        Such a joint does not move, so it has no acceleration to limit, and every moment that its
        target stays ahead is one in which it would lunge if it came free.
        """
        if not self.monitor or (is_free := np.isnan(self.monitor.jammed_at)).all():
            return target
        place = np.clip(
            self.monitor.jammed_at, self._controller.limits.lower, self._controller.limits.upper
        )
        back = np.clip(place, self.target - self._max_step, self.target + self._max_step)
        return np.where(is_free, target, back)

    def _accept(self, reading: Reading) -> Array:
        position, age = np.array(reading.position, float), time.monotonic() - reading.time
        if position.shape != (len(self._names),) or not np.isfinite(position).all():
            raise PgArmError(f"The reading is not one finite number a joint: {position}.")
        if not abs(age) <= MAX_AGE:
            raise PgArmError(f"The reading is stale: {age:.3f} s old by time.monotonic.")
        position = position[self._to_ours]
        if self.position is not None:
            position -= (
                self._may_wrap * FULL_TURN * np.round((position - self.position) / FULL_TURN)
            )
        self.position = position
        self.readings.append((float(reading.time), position))
        if self.monitor:
            self.monitor.check(position, age)
        return position
