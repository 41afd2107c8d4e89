"""Each fault that the watchdog covers, injected while the arm moves fast."""

import os
import signal
import sys
import threading
import time

import numpy as np
import pytest

from drivers import FAULT_TICK, GOAL, Recorder, fail, limit_shares
from pg_arm.evaluation.episodes import breaks_limits
from pg_arm_deploy import Controller, Reading, run_loop


class Watched(Controller):
    """Keeps the braking path that followed each step."""

    def step(self, *inputs):
        target = super().step(*inputs)
        self.way_to_rest = self.braking_path()[:, 0]
        return target


@pytest.fixture
def controller(trained):
    return Watched(trained.policy)


def assert_braked(controller, driver, report, detected=FAULT_TICK):
    """From tick `detected` on, at the latest, the targets are the file's own way to rest."""
    sent, ticks = np.array(driver.sent), report.ticks
    assert (
        FAULT_TICK <= ticks <= detected and np.abs(sent[ticks - 1] - sent[ticks - 2]).max() > 0.03
    )
    assert np.array_equal(sent[ticks:], controller.way_to_rest) and (sent[-1] == sent[-2]).all()
    assert limit_shares(controller, np.float32(controller.home), sent, 30).max() <= 1


@pytest.mark.parametrize(
    ("faults", "cause", "ticks_late"),
    [
        ({"on_read": lambda r: Reading(r.position * np.nan, r.time)}, "not one finite number", 0),
        ({"on_read": lambda r: Reading(r.position[:2], r.time)}, "not one finite number", 0),
        ({"on_read": lambda r: Reading(r.position, r.time - 0.2)}, "stale", 0),
        ({"on_read": fail}, "ConnectionError: cable pulled", 0),
        ({"on_read": lambda r: r._replace(fault="The elbow is too hot.")}, "too hot", 0),
        ({"on_read": lambda _: sys.exit(3)}, "SystemExit", 0),
        ({"on_send": lambda count: count < 3 and fail()}, "cable pulled", 1),
    ],
)
def test_a_fault_brakes_within_the_limits(controller, desk, clock, faults, cause, ticks_late):
    driver = Recorder(desk, **faults)
    report = run_loop(controller, driver, GOAL)
    assert report.ending == "fault" and cause in report.cause and report.at_rest
    assert_braked(controller, driver, report, FAULT_TICK + ticks_late)


def test_a_wild_reading_ends_the_run_and_draws_no_target_after_it(controller, desk, clock):
    driver = Recorder(desk, on_read=lambda r: Reading(r.position + 2, r.time))
    report = run_loop(controller, driver, GOAL)
    assert "not following" in report.cause and report.ticks == FAULT_TICK and driver.halts == 1
    braked = np.array(driver.sent[: FAULT_TICK + len(controller.way_to_rest)])
    assert np.all(np.max(driver.sent, axis=0) <= np.maximum(braked.max(axis=0), desk.home) + 1e-6)
    assert limit_shares(controller, np.float32(desk.home), driver.sent, 30).max() <= 1


def test_steady_overruns_end_the_run(controller, desk, clock):
    driver = Recorder(desk, on_send=lambda _: clock.sleep(0.09))
    report = run_loop(controller, driver, GOAL, seconds=10)
    assert "overruns" in report.cause and report.at_rest and report.seconds < 2.5
    assert not breaks_limits(desk.home[None], np.array(driver.sent)[:, None], desk.limits, 30)


def test_a_goal_that_turns_bad_brakes(controller, desk, clock):
    driver = Recorder(desk)
    report = run_loop(controller, driver, lambda t: GOAL if t < 0.26 else [np.nan] * 3)
    assert "goal_position must be finite" in report.cause
    assert_braked(controller, driver, report)


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP]
)
def test_repeated_signals_brake_and_hold(controller, desk, clock, number):
    def interrupt(_):
        os.kill(os.getpid(), number)
        threading.Event().wait(0.02)  # Real time, for the main thread to handle it.

    before = signal.signal(number, signal.SIG_DFL)
    report = run_loop(controller, driver := Recorder(desk, on_send=interrupt), GOAL)
    assert signal.signal(number, before) == signal.SIG_DFL and report.ending == "interrupted"
    assert_braked(controller, driver, report, FAULT_TICK + 3)


def test_a_read_that_hangs_does_not_hold_up_the_braking(controller, desk):
    released = threading.Event()
    driver = Recorder(desk, on_read=lambda _: released.wait())
    report = run_loop(controller, driver, GOAL)
    released.set()
    assert "stale" in report.cause and report.at_rest
    assert_braked(controller, driver, report, FAULT_TICK + 3)


def test_after_a_send_hangs_the_arm_is_halted_and_sent_nothing_more(controller, desk):
    released = threading.Event()
    driver = Recorder(desk, on_send=lambda _: released.wait())
    report = run_loop(controller, driver, GOAL)
    assert "stalled" in report.cause and not report.at_rest and driver.halts == 1
    released.set()
    time.sleep(0.15)
    assert driver.tries == 1


def test_a_dead_driver_is_halted_and_reported_as_not_at_rest(controller, desk, clock):
    report = run_loop(controller, driver := Recorder(desk, on_send=fail), GOAL)
    assert (report.ending, report.at_rest, driver.halts) == ("fault", False, 1)
    assert "cable pulled" in report.cause
