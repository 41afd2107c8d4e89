"""Targets between ticks, and changes of speed, keep every limit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers import GOAL, OTHER_GOAL, ModelArm, limit_shares
from pg_arm_deploy import JointLimits, Loop, LoopOptions, PgArmError, run_loop
from pg_arm_deploy.loop.flight_log import replay
from pg_arm_deploy.loop.interpolator import Interpolator
from pg_arm_deploy.loop.splines import peak_differences
from pg_arm_deploy.loop.time_scaling import TimeScaling

PER_SECOND = np.arange(1, 4)[:, None]


@given(
    seed=st.integers(0, 999),
    hz=st.sampled_from([31, 60, 125, 500]),
    speeds=st.lists(st.sampled_from([0.2, 0.6, 0.97, 1.0]), min_size=1, max_size=3),
)
def test_the_spline_keeps_the_jerk_of_the_ticks_at_any_rate_and_changing_speed(seed, hz, speeds):
    jerks = np.random.default_rng(seed).choice([-1e-3, 0, 1e-3], (10, 2))
    ticks = np.cumsum(np.cumsum(np.cumsum(np.vstack([jerks, -jerks, -jerks, jerks]), 0), 0), 0)
    limits = peak_differences(np.vstack([np.zeros((3, 2)), ticks])) * 30.0**PER_SECOND + 1e-9
    scaling = TimeScaling(speeds[0], 1, limits)
    interpolator, sent = Interpolator(np.zeros(2), 30, hz, scaling), 3 * [np.zeros(2)]
    for tick, command in enumerate(ticks):
        scaling.wanted = speeds[tick * len(speeds) // len(ticks)]
        interpolator.push(command)
        while not interpolator.runs_out_within(0):
            sent.append(interpolator.target())
            interpolator.advance(sent[-1])
    assert np.all(peak_differences(np.array(sent)) * float(hz) ** PER_SECOND <= 1.0001 * limits)


def test_the_spline_runs_one_tick_behind():
    interpolator = Interpolator(np.zeros(1), 30, 300, TimeScaling(1, 1, np.ones((3, 1))))
    for tick in range(1, 6):
        interpolator.push(np.full(1, tick))
        sent = []
        while not interpolator.runs_out_within(0):
            sent.append(interpolator.target())
            interpolator.advance(sent[-1])
    assert np.ravel(sent) == pytest.approx(np.arange(4, 5, 0.1) - 1)


@pytest.mark.parametrize(("hz", "first", "then"), [(30, 1, 0.3), (250, 1, 0.3), (250, 0.3, 1)])
def test_the_speed_changes_in_mid_move(controller, clock, hz, first, then):
    arm, options = ModelArm(controller), LoopOptions(servo_hz=hz, speed=first, log="flight.jsonl")
    far = (0.2, -0.25, 0.2), OTHER_GOAL, GOAL
    loop = Loop(controller, arm, *far, options=options, is_done=lambda _, s: s.state != "moving")
    arm.on_send = lambda count: count == hz // 3 and loop.set_speed(then)
    with loop:
        assert loop.report().status == "reached"
    assert limit_shares(controller, np.float32(arm.first), arm.sent, hz).max() <= 1
    later = np.abs(np.diff(arm.sent[2 * hz :], axis=0)) * hz / controller.limits.velocity
    assert 0.6 * then < later.max() <= then
    assert replay("flight.jsonl", controller) == 0


@pytest.mark.parametrize(
    ("hz", "speed", "within"), [(1000, 1, 0.6), (100, 0.25, 0.45), (30, 0.02, 0.2)]
)
def test_braking_keeps_the_limits_and_is_no_slower_at_a_low_speed(
    controller, clock, hz, speed, within
):
    arm, stop = ModelArm(controller), round(0.3 * hz / speed)
    loop = Loop(controller, arm, OTHER_GOAL, options=LoopOptions(servo_hz=hz, speed=speed))
    arm.on_send = lambda count: count == stop and loop.stop()
    with loop:
        assert loop.report().at_rest
    assert np.abs(arm.sent[stop] - arm.sent[stop - 1]).max() * hz > speed
    assert (arm.sent[-1] == arm.sent[-2]).all() and len(arm.sent) - stop < within * hz
    assert limit_shares(controller, np.float32(arm.first), arm.sent, hz).max() <= 1


def test_a_drivers_speed_and_rate_are_defaults_and_its_limits_are_kept(controller, clock):
    arm, quarter = ModelArm(controller), controller.limits.acceleration[2] / 4
    arm.default_speed, arm.servo_hz, arm.limits = (
        0.25,
        60,
        {"elbow": JointLimits(acceleration=quarter)},
    )
    with pytest.raises(PgArmError, match=r"acceleration of 'elbow'.*at most 0\.5,"):
        run_loop(controller, arm, GOAL, options=LoopOptions(speed=0.6))
    assert not arm.sent
    report = run_loop(controller, arm, GOAL, seconds=2)
    assert (arm.hz, report.ticks) == (60, 15)
    with Loop(controller, arm, GOAL) as loop, pytest.raises(PgArmError, match="at most"):
        loop.set_speed(0.6)
    arm.limits = {"elbow": JointLimits(upper=1.0)}
    with pytest.raises(PgArmError, match=r"the arm allows -inf to 1\.0"):
        run_loop(controller, arm, GOAL)
