"""Torque, signs, zeros, lost replies and the calibration file."""

import json

import numpy as np
import pytest

COUNT = 2 * np.pi / 4096  # rad


@pytest.fixture
def rig(rig_named):
    return rig_named("so101")


def refusal(rig, *args):
    with rig.command("check", args=args) as check:
        return check.finish(status=1)[1]


def test_the_arm_neither_jumps_at_a_start_nor_drops_at_an_end(rig):
    with rig.counterpart() as arm:
        assert not any(arm.state_after(0)["torque"])
        with rig.run(rig.region[:1], "--speed", "1") as run:
            run.report()
        gaps = [np.subtract(state["target"], state["position"]) for state in arm.states()]
        assert np.abs(gaps).max() < 0.3
        held = arm.state_after(0.3)
        assert all(held["torque"]) and rig.miss(held, rig.region[0]) < 0.002

        with rig.run(rig.region[:1], "--seconds", "1") as run:
            run.report()
        # Targets that began at the sagged readings would sink the shoulder by 15 counts.
        assert np.ptp(arm.series("position", held["time"]), axis=0).max() < 5 * COUNT

        with rig.runtime(*rig.page.commands("pg-arm-deploy", "check")[-1]) as release:
            release.finish()
        assert not any(arm.state_after(0)["torque"])


def test_signs_and_zeros_bring_the_tool_to_the_true_goal(rig):
    motors = json.loads((rig.folder / "follower.json").read_text())
    motors["wrist_roll"]["drive_mode"] = 1
    (rig.folder / "turned.json").write_text(json.dumps(motors), "utf-8-sig")
    args = ["calibration=turned.json", "signs=-1,1,1,1,1", "zeros=0.05,0,0,0,0"]
    with (
        rig.counterpart(signs={"shoulder_pan": -1, "wrist_roll": -1}) as arm,
        rig.run(rig.region[1:], "--speed", "1", args=args) as run,
    ):
        run.report()
        state = arm.state_after(0.3)
    state["position"][0] += 0.05
    assert rig.miss(state, rig.region[1]) < 0.002


def test_lost_replies_are_no_fault(rig):
    with (
        rig.counterpart(loss=0.02) as arm,
        rig.run(rig.points(4), "--speed", "1", "--seconds", "6") as run,
    ):
        assert run.report()["status"] == "reached"
        state = arm.state_after(0)
    assert state["lost"] > 20 and not state["errors"]


def test_a_gripper_that_is_overloaded_by_its_part_is_no_fault(rig):
    with rig.counterpart() as arm:
        arm.tell("fault", "gripper", 0x20)
        with rig.run(rig.region[:1], "--speed", "1") as run:
            assert run.report()["status"] == "reached"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (("unplug", "wrist_flex"), "'wrist_flex' has been silent"),
        (("store", "wrist_roll", "torque_enable", 0), "'wrist_roll' switched its torque off"),
    ],
)
def test_a_servo_that_drops_out_is_named(rig, call, cause):
    with rig.counterpart() as arm, rig.run(rig.region) as run:
        arm.wait_for_motion(run)
        arm.tell(*call)
        assert cause in run.report(status=1)["cause"]


def test_an_arm_that_is_not_the_calibrated_one_is_refused(rig):
    with rig.counterpart() as arm:
        for call, message in [
            (("store", "gripper", "phase", 0x10), "'gripper' is not set to positions within one"),
            (("store", "elbow_flex", "homing_offset", 36), "'elbow_flex' holds the offset"),
            (("store", "shoulder_pan", "model_number", 1284), "not an STS3215"),
            (("unplug", "wrist_roll"), "no answer from 'wrist_roll' (id 5)"),
        ]:
            arm.tell(*call)
            assert message in refusal(rig)
        arm.pause()
        assert "No servo answers on ./bus" in refusal(rig)
        assert not arm.series("torque").any()


def test_a_second_run_cannot_share_the_port(rig):
    with rig.counterpart() as arm, rig.run(rig.region, "--seconds", "60") as run:
        arm.wait_for_motion(run)
        assert "Cannot open the port" in refusal(rig)
        assert run.poll() is None


def test_a_policy_that_exceeds_the_calibrated_range_is_refused(rig):
    with rig.counterpart() as arm, rig.run(rig.region, args=["zeros=0,0.2,0,0,0"]) as run:
        assert "'shoulder_lift'" in run.finish(status=1)[1]
        assert not arm.series("torque").any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:100], "is not a calibration file"),
        (lambda text: text.replace('"gripper"', '"claw"'), "The list of motors"),
        (lambda text: text.replace('"id": 2', '"id": 1'), "free of repeats"),
        (lambda text: text.replace("3310", "700"), "The range of 'shoulder_pan'"),
    ],
)
def test_a_bad_calibration_file_is_refused(rig, change, message):
    (rig.folder / "bad.json").write_text(change((rig.folder / "follower.json").read_text()))
    assert message in refusal(rig, "calibration=bad.json")
