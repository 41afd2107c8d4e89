"""Recording the poses at which the tool touches points, for `pg-arm calibrate`."""

import contextlib
import csv
import io
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import require_writable, write_file
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.checked import CheckedDriver
from pg_arm_deploy.drivers.protocol import Driver
from pg_arm_deploy.inputs import MAX_GOAL, checked
from pg_arm_deploy.loop.waypoint_columns import COLUMNS, LABELS

READINGS, PERIOD = 10, 0.03  # s; their mean has a third of an encoder's noise


@contextlib.contextmanager
def record_poses(
    controller: Controller, driver: Driver, out: str | Path
) -> Iterator[Callable[..., Array]]:
    """Gives a function that adds the arm's present pose to the table `out`, and returns it.

    Call it with the touched point's x, y, z in the root frame [m], or with nothing for the one
    fixed point whose place is unknown. Nothing is sent to the arm.
    """
    path = require_writable(out, ".csv")
    names = ["joints." * (n.lower() in (*COLUMNS, *LABELS)) + n for n in controller.joint_names]
    heading = _line(["x", "y", "z", *names])

    def table() -> bytes:
        text = path.read_bytes() if path.exists() else heading
        if text.splitlines()[:1] != heading.splitlines():
            raise PgArmError(f"{path} holds something else than this arm's poses. Choose another.")
        return text.rstrip(b"\r\n") + b"\n"

    def record(point: ArrayLike | None = None) -> Array:
        place = 3 * [""] if point is None else checked("The point", point, 3, MAX_GOAL)[0]
        readings = [arm.read_at_rest()]
        while len(readings) < READINGS:
            time.sleep(PERIOD)
            readings.append(arm.read())
        if np.any(np.ptp(readings, axis=0) > 2 * arm.noise_band):
            raise PgArmError("The arm moved while it was read. Hold it still for a second.")
        pose: Array = np.mean(readings, axis=0)
        write_file(path, table() + _line([*place, *(f"{angle:.6f}" for angle in pose)]))
        return pose

    table()
    with contextlib.closing(CheckedDriver(driver, controller)) as arm:
        yield record


def _line(cells: Iterable[object]) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(cells)
    return text.getvalue().encode()
