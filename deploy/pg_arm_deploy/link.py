"""A driver as the loop uses it: joints bound by name, readings checked, commands remembered."""

import time

import numpy as np

from pg_arm_deploy.arrays import Array, float32
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.driver import Driver
from pg_arm_deploy.errors import PgArmError
from pg_arm_deploy.limiter import Limiter
from pg_arm_deploy.ticker import Ticker

MAX_AGE = 0.1  # s
MAX_LAG = 0.3  # s at a joint's top speed, between its command and its reading
SEND_PATIENCE = 1.0  # s of failed sends, after which braking gives up


class Link:
    """Arrays here are in the controller's order."""

    def __init__(self, driver: Driver, controller: Controller) -> None:
        theirs, ours = list(driver.joint_names), controller.joint_names
        if sorted(theirs) != sorted(ours):
            raise PgArmError(
                f"The policy was made for an arm with the joints {', '.join(ours)}; "
                f"the driver has {', '.join(theirs)}."
            )
        self._driver, self._names, self._hz = driver, ours, controller.control_hz
        self._to_ours = [theirs.index(name) for name in ours]
        self._to_theirs = [ours.index(name) for name in theirs]
        self._limiter = Limiter.of(controller.limits, self._hz)
        self._max_gap = MAX_LAG * controller.limits.velocity
        self._command, self._step = np.zeros((2, len(ours)), np.float32)
        self._has_sent = False

    def read(self) -> Array:
        reading = self._driver.read()
        position, age = np.array(reading.position, float), time.monotonic() - reading.time
        if position.shape != (len(self._names),) or not np.isfinite(position).all():
            raise PgArmError(f"The reading is not one finite number a joint: {position}.")
        if not abs(age) <= MAX_AGE:
            raise PgArmError(f"The reading is stale: {age:.3f} s old by time.monotonic.")
        position = position[self._to_ours]
        if not self._has_sent:
            self._command = float32(position)
        for joint in np.flatnonzero(np.abs(position - self._command) > self._max_gap):
            raise PgArmError(f"Joint '{self._names[joint]}' is not following its commands.")
        return position

    def send(self, target: Array) -> None:
        self._driver.send(target[self._to_theirs].astype(float))
        self._command, self._step, self._has_sent = target, target - self._command, True

    def brake(self, ticker: Ticker) -> bool:
        """Slow to rest within the limits, with no readings; say whether the driver took it all."""
        failures = 0
        while np.any(self._step) and failures < SEND_PATIENCE * self._hz:
            try:
                self.send(self._limiter.next_command(self._command, self._step, 0 * self._step))
            except Exception:  # Whatever is wrong, the next send may still get through.
                failures += 1
            ticker.wait()
        return not np.any(self._step)
