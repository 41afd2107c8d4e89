"""Each fault that the watchdog covers, injected while the arm moves fast."""

import os
import signal
import threading
import time

import numpy as np
import pytest

from drivers import FAULT_TICK, GOAL, Recorder, fail
from pg_arm.evaluation.episodes import breaks_limits
from pg_arm_deploy import Controller, Reading, run_loop


def assert_braked(driver, arm, detected=FAULT_TICK):
    """From tick `detected` on, every joint slows as fast as its limit allows."""
    sent = np.array(driver.sent)
    steps = np.abs(np.diff(sent, axis=0))[detected - 2 :]
    assert steps[0].max() > 0.03 and not steps[-1].any()
    slowed = np.maximum(steps[:-1] - arm.limits.acceleration / 30**2, 0)
    assert steps[1:] == pytest.approx(slowed, abs=1e-5)
    assert not breaks_limits(arm.home[None], sent[:, None], arm.limits, 30)


@pytest.mark.parametrize(
    ("faults", "cause", "ticks_late"),
    [
        ({"on_read": lambda r: Reading(r.position * np.nan, r.time)}, "not one finite number", 0),
        ({"on_read": lambda r: Reading(r.position[:2], r.time)}, "not one finite number", 0),
        ({"on_read": lambda r: Reading(r.position, r.time - 0.2)}, "stale", 0),
        ({"on_read": lambda r: Reading(r.position + 1, r.time)}, "not following", 0),
        ({"on_read": fail}, "ConnectionError: cable pulled", 0),
        ({"on_send": lambda count: count < 3 and fail()}, "cable pulled", 1),
    ],
)
def test_a_fault_brakes_within_the_limits(trained, desk, clock, faults, cause, ticks_late):
    driver = Recorder(desk, **faults)
    report = run_loop(Controller(trained.policy), driver, GOAL)
    assert report.ending == "fault" and cause in report.cause and report.at_rest
    assert_braked(driver, desk, FAULT_TICK + ticks_late)


def test_an_arm_that_is_held_fast_ends_the_run(trained, desk, clock):
    driver = Recorder(desk)
    driver.read = lambda: Reading(desk.home, time.monotonic())
    report = run_loop(Controller(trained.policy), driver, GOAL)
    assert "is not following" in report.cause and report.at_rest and report.seconds < 1


def test_steady_overruns_end_the_run(trained, desk, clock):
    driver = Recorder(desk, on_send=lambda _: clock.sleep(0.09))
    report = run_loop(Controller(trained.policy), driver, GOAL, seconds=10)
    assert "overruns" in report.cause and report.at_rest and report.seconds < 2.5
    assert not breaks_limits(desk.home[None], np.array(driver.sent)[:, None], desk.limits, 30)


def test_a_goal_that_turns_bad_brakes(trained, desk, clock):
    driver = Recorder(desk)
    report = run_loop(
        Controller(trained.policy), driver, lambda t: GOAL if t < 0.26 else [np.nan] * 3
    )
    assert "goal_position must be finite" in report.cause
    assert_braked(driver, desk)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_repeated_signals_brake_and_hold(trained, desk, number):
    before = signal.getsignal(number)
    driver = Recorder(desk, on_send=lambda _: os.kill(os.getpid(), number))
    assert run_loop(Controller(trained.policy), driver, GOAL).ending == "interrupted"
    assert_braked(driver, desk, FAULT_TICK + 2)
    assert signal.getsignal(number) is before


def test_a_read_that_hangs_does_not_hold_up_the_braking(trained, desk):
    released = threading.Event()
    driver = Recorder(desk, on_read=lambda _: released.wait())
    report = run_loop(Controller(trained.policy), driver, GOAL)
    released.set()
    assert "stale" in report.cause and report.at_rest
    assert_braked(driver, desk, FAULT_TICK + 3)


def test_after_a_send_hangs_the_arm_is_halted_and_sent_nothing_more(trained, desk):
    released = threading.Event()
    driver = Recorder(desk, on_send=lambda _: released.wait())
    report = run_loop(Controller(trained.policy), driver, GOAL)
    assert "stalled" in report.cause and not report.at_rest and driver.halts == 1
    released.set()
    time.sleep(0.15)
    assert driver.tries == 1


def test_a_dead_driver_is_halted_and_reported_as_not_at_rest(trained, desk, clock):
    report = run_loop(Controller(trained.policy), driver := Recorder(desk, on_send=fail), GOAL)
    assert (report.ending, report.at_rest, driver.halts) == ("fault", False, 1)
    assert "cable pulled" in report.cause
