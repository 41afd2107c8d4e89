"""Arms that are jammed, frozen, cheap or not where a run expects them."""

import math
import time
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from drivers import GOAL, OTHER_GOAL, ModelArm, limit_shares
from pg_arm_deploy import Controller, Goal, LoopOptions, PgArmError, Reading, Waypoint, run_loop
from pg_arm_deploy.drivers.checked import CheckedDriver
from pg_arm_deploy.drivers.following import MIN_STILL
from pg_arm_deploy.loop.goal_checks import GoalChecker
from pg_arm_deploy.loop.goal_queue import GoalQueue
from pg_arm_envs.kinematics.forward import Kinematics

FAR_GOAL = (0.2, 0.1, 0.2)  # The released policy takes the shoulder there at its top speed.
COUNT = 2 * math.pi / 4096


@pytest.mark.parametrize(
    ("joints", "options"),
    [([0, 1, 2, 3], {}), ([1], {}), ([0, 1, 2, 3], {"servo_hz": 100, "speed": 0.5})],
)
@pytest.mark.parametrize("noise", [0, 2e-4])
def test_a_jammed_arm_is_noticed_soon_and_its_target_left_at_it(
    released, clock, joints, options, noise
):
    arm, hz = ModelArm(released, noise=noise), options.get("servo_hz", 30)
    jam = round(0.3 * hz / options.get("speed", 1))
    arm.on_send = lambda count: count == jam and arm.jammed.put(joints, True)
    report = run_loop(released, arm, FAR_GOAL, options=LoopOptions(**options))
    assert "is not following" in report.cause and arm.halts == 1
    assert report.ticks <= 9 + 5
    assert np.abs(arm.sent[-1] - arm.position).max() < 0.005 and report.target_gap < 0.005
    assert len(arm.sent) - jam < 1.4 * hz / options.get("speed", 1)
    released.reset()
    released.step(arm.position, FAR_GOAL)
    assert report.final_error_mm == pytest.approx(1e3 * released.signals.error[0], abs=1)
    assert "did not follow" in report.in_words() and "holding still" not in report.in_words()
    assert limit_shares(released, arm.sent[0], arm.sent, hz)[0] <= 1 + 1e-9


@pytest.mark.parametrize("hz", [30, 200])
@pytest.mark.parametrize("evidence", ["noise", "live_readings", None])
def test_a_sure_jam_is_let_go_at_once_and_a_doubtful_one_within_every_limit(
    controller, clock, hz, evidence
):
    arm, jam = ModelArm(controller), round(0.4 * hz)
    arm.live_readings = evidence == "live_readings"

    def on_send(count):
        if count == jam:
            arm.jammed[0], arm.noise = True, 1e-5 * (evidence == "noise")

    arm.on_send, goal = on_send, Waypoint(joints=[-2.5, -0.6, -0.3, 0.3])
    report = run_loop(controller, arm, goal, options=LoopOptions(servo_hz=hz))
    sent = np.array(arm.sent)
    gap = np.abs(sent[jam:, 0] - arm.position[0])
    assert gap[-1] < 1e-3 and ("frozen" in report.cause) == (not evidence)
    if evidence:
        assert gap.max() < (MIN_STILL + 0.1) * controller.limits.velocity[0]
        assert gap[round(0.4 * hz) :].max() < 1e-3
        sent[:, 0] = arm.first[0]  # The joints that do move still keep every limit.
    assert limit_shares(controller, np.float32(arm.first), sent, hz).max() <= 1.001


def test_at_a_low_speed_a_jam_is_not_pushed_for_long(released, clock):
    arm = ModelArm(released)
    arm.on_send = lambda count: count == 120 and arm.jammed.fill(True)
    run_loop(released, arm, FAR_GOAL, options=LoopOptions(servo_hz=100, speed=0.25))
    assert 0.1 < np.abs(np.array(arm.sent[120:]) - arm.position).max() < 0.25
    assert arm.sent[-1] == pytest.approx(arm.position, abs=1e-3)


def test_an_arm_that_stops_with_a_fault_of_its_own_gets_its_target_back(released, clock):
    arm = ModelArm(released)
    arm.on_send = lambda count: count == 12 and arm.jammed.fill(True)
    arm.read = lambda: Reading(arm.position, clock.now, "Overload." if arm.jammed.any() else None)
    assert run_loop(released, arm, FAR_GOAL).cause == "Overload."
    assert arm.sent[-1] == pytest.approx(arm.position, abs=1e-3)


@pytest.mark.parametrize("tick", [1, 12])
def test_frozen_readings_end_the_run_and_no_target_jumps(released, clock, tick):
    arm = ModelArm(released)
    arm.on_send = lambda count: count == tick and setattr(arm, "frozen", arm.position)
    report = run_loop(released, arm, FAR_GOAL)
    assert "frozen" in report.cause and report.ticks <= max(tick + 5, 11)
    assert limit_shares(released, np.float32(arm.first), arm.sent, 30).max() <= 1
    assert arm.sent[-1] == pytest.approx(arm.frozen, abs=1e-3)


def test_frozen_readings_cannot_wind_a_short_move_up(released, desk, clock):
    arm, tool = ModelArm(released), Kinematics.of(desk.description).tool_position
    arm.frozen, (start,) = arm.position, tool(arm.position[None])
    report = run_loop(released, arm, start - [0, 0, 0.03])
    assert "frozen" in report.cause and start[2] - tool(np.array(arm.sent))[:, 2].min() < 0.06


@pytest.mark.parametrize("speed", [1, 0.25])
@pytest.mark.parametrize(
    ("servos", "resolution"),
    [
        ({"play": math.radians(1) + 6 * COUNT, "sag": np.radians([0, 2, 2, 1])}, COUNT),
        ({"delay": 0.1, "gain": 0.06, "noise": 5e-4}, None),
        ({"delay": 0.1, "gain": 0.06, "play": math.radians(1) + 6 * COUNT, "sag": 0.035}, COUNT),
    ],
)
def test_cheap_and_late_servos_raise_no_false_fault(controller, clock, servos, resolution, speed):
    arm = ModelArm(controller, **servos)
    arm.resolution, rng = resolution, np.random.default_rng(0)
    goals = rng.uniform((-0.25, 0.1, 0.1), (0.25, 0.3, 0.3), (16, 3))
    changes = np.cumsum(rng.choice([0.2, 0.5, 2], 15))
    report = run_loop(
        controller,
        arm,
        lambda t: goals[np.searchsorted(changes, t * speed)],
        seconds=12 / speed,
        options=LoopOptions(speed=speed),
    )
    assert (report.ending, report.cause) == ("finished", None)


def test_the_commands_begin_where_the_arm_settles_once_started(controller, clock):
    class Settling(ModelArm):
        def start(self, hz):
            self.hz, self.position = hz, self.position - 0.3

    arm = Settling(controller)
    assert run_loop(controller, arm, GOAL, seconds=0.5).ending == "finished"
    assert limit_shares(controller, np.float32(arm.first - 0.3), arm.sent, 30).max() <= 1


def test_a_moving_arm_is_refused(controller, clock, tmp_path):
    arm, log = ModelArm(controller), tmp_path / "flight.jsonl"
    arm.read = lambda: Reading(arm.position + 0.05 * (clock.now - 100), time.monotonic())
    with pytest.raises(PgArmError, match="is not at rest"):
        run_loop(controller, arm, GOAL, options=LoopOptions(log=str(log)))
    assert not arm.sent and not log.exists()


@pytest.mark.parametrize("outside", [2e-4, 0.03])
def test_an_arm_just_outside_a_limit_is_eased_in(controller, clock, outside):
    start = np.array([controller.limits.upper[0] + outside, *controller.home[1:]])
    report = run_loop(controller, arm := ModelArm(controller, np.float32(start)), OTHER_GOAL)
    assert report.status == "reached" and np.max(arm.sent, axis=0)[0] <= arm.first[0]
    assert limit_shares(controller, arm.first, arm.sent, 30).max() <= 1


def test_readings_of_a_continuous_joint_may_wrap(released):
    arm, turns = ModelArm(released), np.full(4, 2 * math.pi)
    released.limits = replace(released.limits, lower=-turns, upper=turns)
    checked = CheckedDriver(arm, released)
    for angle in np.linspace(3, -6, 40):
        arm.frozen = np.full(4, (angle + math.pi) % (2 * math.pi) - math.pi)
        assert checked.read() == pytest.approx(np.full(4, angle))
    checked.close()


def test_a_turn_that_the_readings_do_not_show_is_not_reached(trained_for, desk):
    """A file of format 1 judges its own estimate, which here is at the goal."""
    controller, posture = Controller(trained_for("axis")), desk.home[None]
    there = Kinematics.of(desk.description).forward(posture)
    turn = Rotation.from_matrix(there.tool_rotation[0]).as_quat()
    checker = GoalChecker(controller, has_gripper=False)
    controller.file.metadata["format_version"] = 1
    queue = GoalQueue(
        checker, [Goal(there.tool_position[0, :, 0], turn)], checker.surroundings(None, None), False
    )
    for stuck_by, state in ((math.radians(3), "moving"), (0, "reached")):
        for _ in range(5):
            controller.reset()
            controller.step(desk.home, *(goal := queue.goal(0)))
            queue.update_status(desk.home + np.array([0, 0, 0, stuck_by]), goal, 0)
        assert queue.status.state == state
