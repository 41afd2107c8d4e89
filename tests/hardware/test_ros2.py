"""Goals and the status as topics, and an arm that stops without a word."""

import signal

import numpy as np
import pytest


@pytest.fixture
def rig(rig_named):
    return rig_named("ros2")


def status_has(key, text):
    return lambda state: text in str((state["status"] or {}).get(key))


def send_until(arm, run, frame, point, is_met):
    """A message may be lost while the two ends are still finding each other."""
    for _ in range(100):
        arm.tell("send_goal", frame, point)
        if is_met(arm.state_after(0.2)):
            return
        assert run.poll() is None, run.communicate()
    raise AssertionError(arm.states()[-1])


def test_goals_come_from_the_topic_and_bad_ones_change_nothing(rig):
    first, second = rig.region
    command = rig.page.commands("pg-arm-deploy", "run")[-1]
    with rig.counterpart() as arm, rig.runtime(*command, "--speed", "1", "--json") as run:
        arm.wait_for(status_has("state", "waiting"), run)
        send_until(arm, run, "camera", first, status_has("refused", "'camera'; it must be 'world'"))
        assert np.ptp(arm.series("position"), axis=0).max() == 0

        send_until(arm, run, "world", first, status_has("refused", "None"))
        assert rig.miss(arm.wait_for(status_has("state", "reached"), run), first) < 0.002

        send_until(arm, run, "", second, status_has("refused", "frame is ''"))
        send_until(arm, run, "world", [np.nan, 0, 0], status_has("refused", "finite"))
        send_until(arm, run, "world", [50, 0, 30], status_has("refused", "in metres"))
        assert rig.miss(arm.state_after(0.2), first) < 0.002

        arm.tell("send_goal", "world", second)
        arm.wait_for(lambda state: rig.miss(state, second) < 0.001, run)
        run.send_signal(signal.SIGINT)
        assert run.report(status=130)["at_rest"]


def test_a_stopped_arm_is_left_with_its_target_where_it_is(rig):
    with rig.counterpart() as arm, rig.run(rig.region, "--speed", "1") as run:
        arm.wait_for_motion(run, angle=0.01)
        arm.tell("jam")
        assert "not following" in run.report(status=1)["cause"]
        state = arm.state_after(0.1)
    assert np.abs(np.subtract(state["target"], state["position"])).max() < 0.01


def test_a_controller_of_other_joints_is_refused(rig):
    args = ["position_controller=gripper_controller"]
    with rig.counterpart(), rig.run(rig.region, args=args) as run:
        assert "the driver has finger_joint" in run.finish(status=1)[1]
