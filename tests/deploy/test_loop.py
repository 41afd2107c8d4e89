"""The real-time loop on a PyBullet arm, with faults injected, on a clock that the tests own."""

import os
import signal
import time

import numpy as np
import pytest
from pg_arm.evaluation import breaks_limits

from pg_arm_deploy import Controller, PgArmError, Reading, run_loop
from pg_arm_envs.driver import PyBulletDriver

GOAL = (-0.1, 0.3, 0.2)
FAULT_TICK = 8


class Clock:
    """Every sleep runs 3 ms over, as on a busy machine."""

    now = 100.0

    def sleep(self, seconds):
        self.now += seconds + 0.003


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(time, "monotonic", lambda: clock.now)
    monkeypatch.setattr(time, "sleep", clock.sleep)
    return clock


class Recorder(PyBulletDriver):
    """From FAULT_TICK on, passes its readings through `on_read`, and calls `on_send`."""

    def __init__(self, arm, on_read=lambda reading: reading, on_send=lambda count: None):
        super().__init__(arm, 30)
        self.on_read, self.on_send, self.sent, self.times, self.tries = on_read, on_send, [], [], 0

    def read(self):
        return self.on_read(super().read()) if len(self.sent) >= FAULT_TICK else super().read()

    def send(self, target):
        if len(self.sent) >= FAULT_TICK:
            self.tries += 1
            self.on_send(self.tries)
        self.sent.append(target)
        self.times.append(time.monotonic())
        super().send(target)


def fail(*_):
    raise ConnectionError("cable pulled")


def assert_braked(driver, arm):
    sent = np.array(driver.sent)
    assert np.abs(sent[FAULT_TICK - 1] - sent[FAULT_TICK - 2]).max() > 0.03  # It was moving fast.
    assert np.array_equal(sent[-1], sent[-2])
    assert len(sent) < FAULT_TICK + 12
    assert not breaks_limits(arm.home[None], sent[:, None], arm.limits, 30)


def test_it_reaches_and_keeps_to_absolute_deadlines(trained, desk, clock):
    driver = Recorder(desk)
    report = run_loop(Controller(trained.policy), driver, GOAL, seconds=20)
    assert (report.ending, report.ticks, report.missed_deadlines) == ("finished", 600, 0)
    assert report.final_error_mm < 1 and report.at_rest and not driver.collided
    assert np.array(driver.times[:600]) - 100 == pytest.approx(np.arange(600) / 30, abs=0.0031)


def test_missed_deadlines_are_counted_and_not_made_up_in_a_burst(trained, desk, clock):
    driver = Recorder(desk, on_send=lambda count: count == 1 and clock.sleep(0.11))
    report = run_loop(Controller(trained.policy), driver, GOAL, seconds=1)
    assert (report.ending, report.missed_deadlines, report.ticks) == ("finished", 3, 27)
    assert np.diff(driver.times)[FAULT_TICK + 1 :].min() > 0.033


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ({"on_read": lambda r: Reading(r.position * np.nan, r.time)}, "not one finite number"),
        ({"on_read": lambda r: Reading(r.position[:2], r.time)}, "not one finite number"),
        ({"on_read": lambda r: Reading(r.position, r.time - 0.2)}, "stale"),
        ({"on_read": lambda r: Reading(r.position + 2, r.time)}, "not following"),
        ({"on_read": fail}, "ConnectionError: cable pulled"),
        ({"on_send": lambda count: count < 3 and fail()}, "cable pulled"),
        ({"on_send": lambda count: count == 1 and time.sleep(0.5)}, "stalled"),
    ],
)
def test_a_fault_brakes_within_the_limits_and_holds(trained, desk, clock, faults, cause):
    driver = Recorder(desk, **faults)
    report = run_loop(Controller(trained.policy), driver, GOAL)
    assert report.ending == "fault" and cause in report.cause and report.at_rest
    assert_braked(driver, desk)


def test_a_goal_that_turns_bad_brakes(trained, desk, clock):
    driver = Recorder(desk)
    report = run_loop(
        Controller(trained.policy), driver, lambda t: GOAL if t < 0.26 else [np.nan] * 3
    )
    assert "goal must be finite" in report.cause
    assert_braked(driver, desk)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_repeated_signals_brake_and_hold(trained, desk, clock, number):
    before = signal.getsignal(number)
    driver = Recorder(desk, on_send=lambda _: os.kill(os.getpid(), number))
    assert run_loop(Controller(trained.policy), driver, GOAL).ending == "interrupted"
    assert_braked(driver, desk)
    assert signal.getsignal(number) is before


def test_a_dead_driver_is_reported_as_not_at_rest(trained, desk, clock):
    report = run_loop(Controller(trained.policy), Recorder(desk, on_send=fail), GOAL)
    assert (report.ending, report.at_rest) == ("fault", False)


def test_joints_are_bound_by_name(trained, desk, clock):
    order, back = [2, 0, 3, 1], [1, 3, 0, 2]

    class Shuffled(PyBulletDriver):
        def read(self):
            return Reading(super().read().position[order], time.monotonic())

        def send(self, target):
            super().send(target[back])

    driver = Shuffled(desk, 30)
    driver.joint_names = [driver.joint_names[index] for index in order]
    assert run_loop(Controller(trained.policy), driver, GOAL).final_error_mm < 1


def test_nothing_is_sent_when_the_run_cannot_begin(trained, desk):
    controller, driver = Controller(trained.policy), Recorder(desk)
    for goal in ([0, np.nan, 0], [0, 0, 101], [0, 0]):
        with pytest.raises(PgArmError, match="goal"):
            run_loop(controller, driver, goal)
    driver.read = lambda: Reading([3.1, 0, 0, 0], time.monotonic())
    with pytest.raises(PgArmError, match=r"'waist' starts at 3\.1000, outside"):
        run_loop(controller, driver, GOAL)
    driver.joint_names = ["a", "b", "c", "d"]
    with pytest.raises(PgArmError, match="made for an arm with the joints waist"):
        run_loop(controller, driver, GOAL)
    assert not driver.sent
