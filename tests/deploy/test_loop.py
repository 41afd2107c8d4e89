"""The real-time loop on a PyBullet arm."""

import threading
import time

import numpy as np
import pytest

import pg_arm
from drivers import FAULT_TICK, GOAL, OTHER_GOAL, ModelArm, Recorder
from pg_arm.evaluation.episodes import breaks_limits
from pg_arm_deploy import Controller, Goal, Loop, LoopOptions, PgArmError, Reading, run_loop
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.sim.driver import SimulatedDriver


def tool_path(arm, driver):
    return Kinematics.of(arm.description).tool_position(np.array(driver.sent))


def test_it_reaches_and_keeps_to_absolute_deadlines(trained, desk, clock):
    driver = Recorder(desk)
    report = run_loop(Controller(trained.policy), driver, GOAL, seconds=20)
    assert (report.ending, report.ticks, report.missed_deadlines) == ("finished", 600, 0)
    assert report.status == "reached" and report.final_error_mm < 1
    assert report.at_rest and not driver.collided
    assert np.array(driver.times[:600]) - driver.times[0] == pytest.approx(
        np.arange(600) / 30, abs=0.0034
    )


def test_missed_deadlines_are_counted_and_not_made_up_in_a_burst(trained, desk, clock):
    driver = Recorder(desk, on_send=lambda count: count == 1 and clock.sleep(0.11))
    report = run_loop(Controller(trained.policy), driver, GOAL, seconds=1)
    assert (report.ending, report.missed_deadlines, report.ticks) == ("finished", 3, 27)
    assert np.diff(driver.times)[FAULT_TICK + 1 :].min() > 0.03


@pytest.mark.parametrize(("servo_hz", "speed"), [(1000, 1), (125, 1), (None, 0.3)])
def test_a_faster_servo_or_a_slower_arm_keeps_the_path_and_the_limits(
    trained, desk, clock, servo_hz, speed
):
    plain, driver, controller = Recorder(desk), Recorder(desk), Controller(trained.policy)
    usual = run_loop(controller, plain, GOAL)
    report = run_loop(controller, driver, GOAL, options=LoopOptions(servo_hz=servo_hz, speed=speed))
    hz, sent = servo_hz or 30, np.array(driver.sent)
    assert report.status == "reached" and len(sent) == pytest.approx(hz * report.seconds, abs=2)
    assert report.seconds == pytest.approx(usual.seconds / speed, rel=0.25)
    start = np.float32(desk.home)[None]
    assert not breaks_limits(start, sent[:, None], desk.limits, hz / speed)
    apart = np.linalg.norm(tool_path(desk, plain)[:, None] - tool_path(desk, driver), axis=2)
    assert apart.min(axis=1).max() < 0.012


def test_waypoints_are_visited_in_turn_until_one_is_blocked(trained, desk, clock):
    driver, under_the_table = Recorder(desk), (-0.3, 0, -0.05)
    report = run_loop(Controller(trained.policy), driver, GOAL, OTHER_GOAL, under_the_table, GOAL)
    assert (report.ending, report.status) == ("finished", "blocked") and not driver.collided
    assert "in collision at the goal" in report.reason
    there = [np.linalg.norm(tool_path(desk, driver) - p, axis=1) < 1e-3 for p in (GOAL, OTHER_GOAL)]
    assert np.flatnonzero(there[0]).max() < np.flatnonzero(there[1]).min()


def test_another_thread_changes_the_goal_and_learns_the_status(trained, desk):
    with Loop(Controller(trained.policy), driver := Recorder(desk), GOAL) as loop:
        assert loop.wait(20).state == "reached"
        with pytest.raises(PgArmError, match="goal_position must be finite"):
            loop.follow([OTHER_GOAL, [np.nan] * 3])
        assert loop.status.state == "reached"
        (setter := threading.Thread(target=loop.set_goal, args=[OTHER_GOAL])).start()
        setter.join()
        assert loop.status.state == "moving" and loop.wait(20).error_mm < 1
    assert loop.status.state == "stopped" and loop.report().at_rest
    assert tool_path(desk, driver)[-1] == pytest.approx(OTHER_GOAL, abs=1e-3)
    with pytest.raises(PgArmError, match="has stopped"):
        loop.set_goal(GOAL)


def test_a_goal_that_names_no_obstacles_keeps_them(trained_for, desk, clock):
    goals = Goal(GOAL, obstacles=[[*OTHER_GOAL, 0.05]]), OTHER_GOAL
    report = run_loop(Controller(trained_for("obstacles")), Recorder(desk), *goals)
    assert report.status == "blocked" and report.final_error_mm > 50


def test_obstacles_change_when_their_goals_turn_comes_or_when_they_are_set(trained_for, clock):
    controller, seen = Controller(trained_for("obstacles")), []
    arm, ball = ModelArm(controller), [0.3, -0.3, 0.4, 0.0625]
    arm.show_scene = lambda shapes, _: seen.append((loop.status.waypoint, float(shapes[0, 8]) / 2))
    loop = Loop(controller, arm, GOAL, obstacles=[ball], is_done=lambda t, _: t > 8)
    loop.follow([lambda _: GOAL, Goal(GOAL, obstacles=[])])
    arm.on_send = lambda count: count == 230 and loop.set_obstacles([[*ball[:3], 0.125]])
    with loop:
        loop.report()
    assert {radius for waypoint, radius in seen if waypoint == 0} == {0.0625}
    assert [radius for _, radius in seen[229:231]] == [0, 0.125]


def test_a_simulated_arm_meets_later_obstacles_and_reports_a_collision(trained_for, clock):
    report = pg_arm.run(
        trained_for("obstacles"), Goal(GOAL, obstacles=[]), Goal(GOAL, obstacles=[[*GOAL, 0.05]])
    )
    assert (report.ending, report.cause) == ("fault", "The simulated arm collided.")


def test_checking_many_waypoints_does_not_hold_the_loop_up(controller):
    def slow_to_check(_):
        sent_on.clear()
        assert sent_on.wait(5)
        return GOAL

    arm, sent_on = ModelArm(controller), threading.Event()
    arm.on_send = lambda _: sent_on.set()
    with Loop(controller, arm, GOAL) as loop:
        loop.follow([*2000 * [OTHER_GOAL], *5 * [slow_to_check]])
    assert loop.report().ending == "finished"


def test_joints_are_bound_by_name(trained, desk, clock):
    order, back = [2, 0, 3, 1], [1, 3, 0, 2]

    class Shuffled(SimulatedDriver):
        def read(self):
            return Reading(super().read().position[order], time.monotonic())

        def send(self, target):
            super().send(target[back])

    driver = Shuffled(desk)
    driver.joint_names = [driver.joint_names[index] for index in order]
    assert run_loop(Controller(trained.policy), driver, GOAL).final_error_mm < 1


def test_nothing_is_sent_when_the_run_cannot_begin(trained, desk):
    controller, driver = Controller(trained.policy), Recorder(desk)
    for goal in ([0, np.nan, 0], [0, 0, 101], [0, 0], [2, 1, 2]):
        with pytest.raises(PgArmError, match="goal"):
            run_loop(controller, driver, GOAL, goal)
    driver.read = lambda: Reading([3.1, 0, 0, 0], time.monotonic())
    with pytest.raises(PgArmError, match=r"'waist' starts at 3\.1000, outside"):
        run_loop(controller, driver, GOAL)
    driver.joint_names = ["a", "b", "c", "d"]
    with pytest.raises(PgArmError, match="made for an arm with the joints waist"):
        run_loop(controller, driver, GOAL)
    assert not driver.sent
