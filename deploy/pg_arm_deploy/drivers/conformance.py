"""Checking a user's driver before a policy is let loose on it."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError, described
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.checked import CheckedDriver
from pg_arm_deploy.drivers.following import joint_scale
from pg_arm_deploy.drivers.limits import require_speed, top_speed
from pg_arm_deploy.drivers.protocol import Driver
from pg_arm_deploy.drivers.small_moves import SmallMoves, require_followed, require_joint_goals
from pg_arm_deploy.loop.options import LoopOptions
from pg_arm_deploy.loop.rate import Rate

NUDGE = 0.02  # rad, or that share of a shorter joint's half range
NUDGE_STEPS = 50  # of a coarse encoder, if that is more: its servo has backlash and a dead band
RAMP_SECONDS = 0.4
FOLLOWED = 0.4  # of the nudge, by which a joint may miss it
MAX_CALL = 0.4  # of a tick


class Finding(NamedTuple):
    check: str
    passed: bool
    detail: str


def check_driver(controller: Controller, driver: Driver, move: bool = False) -> list[Finding]:
    """The checks, up to the first that fails.

    Args:
        move: Also move each joint by 0.02 rad, or 50 encoder steps if that is more, and back,
            within the policy's guard and limits. Without it, nothing is sent.
    """
    if move:
        require_joint_goals(controller)
    findings = []
    with contextlib.closing(_Examination(controller, driver)) as examination:
        for check, run in examination.checks(move):
            try:
                findings.append(Finding(check, True, run()))
            except Exception as error:  # A driver can fail in any way.
                return [*findings, Finding(check, False, described(error))]
    return findings


class _Examination:
    def __init__(self, controller: Controller, driver: Driver) -> None:
        self._controller, self._driver, self._hz = controller, driver, controller.control_hz
        self._arm: CheckedDriver | None = None

    def checks(self, move: bool) -> Iterator[tuple[str, Callable[[], str]]]:
        yield "joint names", self._bind
        if getattr(self._driver, "limits", None):
            yield "the arm's limits", self._limits
        yield "first reading", self._first_reading
        yield "readings at rest", self._readings
        if move:
            yield "room to move", self._plan
        for joint, name in enumerate(self._controller.joint_names if move else ()):
            yield f"moving '{name}'", lambda joint=joint: self._move(joint)  # type: ignore[misc]

    def close(self) -> None:
        if self._arm:
            self._arm.close()

    def _bind(self) -> str:
        self._arm = CheckedDriver(self._driver, self._controller)
        least = NUDGE_STEPS * self._arm.resolution
        self._nudge = np.maximum(NUDGE * joint_scale(self._controller), least)
        return f"all {len(self._nudge)} of the policy's"

    def _limits(self) -> str:
        top = top_speed(self._controller, self._driver)
        require_speed(LoopOptions().start_speed(self._driver), top)
        return f"the policy keeps them up to a speed of {min(top[0], 1):.2f}"

    def _first_reading(self) -> str:
        assert self._arm
        self._arm.read_in_range()
        return "finite, fresh and within the limits"

    def _readings(self) -> str:
        assert self._arm
        rate, readings, seconds = Rate(self._hz), [], []
        for _ in range(self._hz):
            began = time.perf_counter()
            readings.append(self._arm.read())
            seconds.append(time.perf_counter() - began)
            rate.wait()
        self._require_quick("read", seconds, self._hz)
        for joint in np.flatnonzero(np.ptp(readings, axis=0) > self._nudge):
            raise PgArmError(f"Joint '{self._controller.joint_names[joint]}' is not at rest.")
        noise = np.std(readings, axis=0).max()
        return f"{1e3 * np.median(seconds):.2f} ms a call, noise up to {noise:.1e}"

    def _plan(self) -> str:
        assert self._arm
        self._moves = moves = SmallMoves(self._controller, self._driver, self._arm)
        self._plans = [moves.plan(*each, (1, 0), RAMP_SECONDS) for each in enumerate(self._nudge)]
        return "the policy's guard and limits allow a small move of each joint"

    def _move(self, joint: int) -> str:
        there, back = map(self._moves.play, self._plans[joint])
        self._require_quick("send", back.calls.tolist(), self._moves.send_hz)
        require_followed(there, back, self._controller.joint_names, FOLLOWED * self._nudge)
        sent = _half_way(back.send_times, back.targets[:, joint]) + 1 / self._moves.send_hz
        lag = _half_way(back.read_times, back.readings[:, joint]) - sent
        return f"it follows, about {1e3 * max(lag, 0):.0f} ms late"

    def _require_quick(self, call: str, seconds: list[float], hz: float) -> None:
        if (usual := float(np.median(seconds))) > MAX_CALL / hz:
            most = 1e3 * MAX_CALL / hz
            raise PgArmError(f"{call} takes {1e3 * usual:.0f} ms; it must take under {most:.0f}.")


def _half_way(times: Array, values: Array) -> float:
    """When `values` got half of the way from their first to their last."""
    shares = np.maximum.accumulate((values - values[0]) / (values[-1] - values[0]))
    return float(np.interp(0.5, shares, times))
