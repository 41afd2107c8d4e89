"""A driver as the loop uses it: joints bound by name, and readings checked."""

import time
from collections import deque

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.protocol import Driver
from pg_arm_deploy.drivers.reader import Reader

MAX_AGE = 0.1  # s
MAX_LAG = 0.4  # s by which an arm may trail its commands
FIRST_PATIENCE = 2.0  # s


class CheckedDriver:
    """Arrays here are in the controller's order.

    Args:
        max_gap: How far a joint may be from all of its recent commands [rad or m].
    """

    def __init__(self, driver: Driver, controller: Controller, max_gap: float = np.inf) -> None:
        theirs, ours = list(driver.joint_names), controller.joint_names
        if sorted(theirs) != sorted(ours):
            raise PgArmError(
                f"The policy was made for an arm with the joints {', '.join(ours)}; "
                f"the driver has {', '.join(theirs)}."
            )
        self._driver, self._names, self._reader = driver, ours, Reader(driver)
        self._to_ours = [theirs.index(name) for name in ours]
        self._to_theirs = [ours.index(name) for name in theirs]
        travel = controller.limits.upper - controller.limits.lower
        self._max_gap = max_gap * np.minimum(travel / 2, 1)
        self._recent: deque[Array] = deque(maxlen=round(MAX_LAG * controller.control_hz) + 2)

    def read(self, patience: float = FIRST_PATIENCE) -> Array:
        if (reading := self._reader.newest(patience)) is None:
            raise PgArmError(f"The driver gave no reading within {patience:g} s.")
        if reading.fault:
            raise PgArmError(reading.fault)
        position, age = np.array(reading.position, float), time.monotonic() - reading.time
        if position.shape != (len(self._names),) or not np.isfinite(position).all():
            raise PgArmError(f"The reading is not one finite number a joint: {position}.")
        if not abs(age) <= MAX_AGE:
            raise PgArmError(f"The reading is stale: {age:.3f} s old by time.monotonic.")
        position = position[self._to_ours]
        if self._recent:
            recent = np.array(self._recent)
            gap = np.maximum(position - recent.max(axis=0), recent.min(axis=0) - position)
            for joint in np.flatnonzero(gap > self._max_gap):
                raise PgArmError(
                    f"Joint '{self._names[joint]}' is not following its commands: "
                    f"it is {gap[joint]:.3f} from any of the last {MAX_LAG} s."
                )
        return position

    def expect(self, command: Array) -> None:
        """Note a tick's command, which later readings are held against."""
        self._recent.append(command)

    def send(self, target: Array) -> None:
        self._driver.send(target[self._to_theirs].astype(float))

    def close(self) -> None:
        self._reader.close()
