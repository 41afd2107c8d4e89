"""What all three drivers promise, through the command line, against their counterparts."""

import re
import signal
import time

import numpy as np

from hardware.processes import Runtime

STILL = 0.01  # rad
WRONG_ADDRESS = {
    "so101": (["port=./no-such-port"], "Cannot open the port ./no-such-port"),
    "ros2": (["position_controller=typo", "timeout=1"], "there is no controller 'typo'"),
    "franka": (["host=127.0.0.1"], "Cannot connect to 127.0.0.1"),
}
OWN_FAULT = {
    "so101": "'elbow_flex' reports overheating",
    "ros2": "'joint_states' has been silent",
    "franka": "joint_velocity_violation",
}


def assert_comes_to_rest(arm):
    since = arm.state_after(0.5)["time"]
    arm.state_after(0.3)
    assert np.ptp(arm.series("position", since), axis=0).max() < STILL


def test_the_pages_checks_pass(rig):
    reading, moving, *_ = rig.page.commands("pg-arm-deploy", "check")
    with rig.counterpart() as arm:
        with rig.runtime(*reading) as check:
            check.finish()
        assert np.ptp(arm.series("position"), axis=0).max() < 1e-4
        with rig.runtime(*moving) as check:
            output, _ = check.finish()
        assert output.count("it follows") == len(rig.arm.joints)
        assert np.ptp(arm.series("position"), axis=0).min() > 0.01
        assert not arm.state_after(0)["errors"]


def test_the_pages_first_pick(rig):
    pick = rig.page.commands("pg-arm-deploy", "run")[0]
    above, part, _ = np.loadtxt(rig.folder / "pick.csv", delimiter=",", skiprows=1)[:, :3]
    with rig.counterpart() as arm, rig.runtime(*pick, "--json") as run:
        report = run.report()
        last, states = arm.state_after(0.3), arm.states()
    assert (report["status"], report["at_rest"], last["errors"]) == ("reached", True, [])
    assert rig.straying(states, above, part) < 0.002 and rig.miss(last, above) < 0.002
    openings = [state["gripper"] for state in states if rig.miss(state, part) < 0.002]
    assert openings[0] > 0.95
    assert openings[-1] < 0.3 and last["gripper"] < 0.3  # The Franka's fingers stop on a part.


def test_a_killed_counterpart_ends_the_run_with_the_cause(rig):
    with rig.counterpart() as arm, rig.run(rig.region) as run:
        arm.wait_for_motion(run)
        arm.kill()
        report = run.report(status=1, timeout=10)
    assert report["ending"] == "fault" and not report["at_rest"]
    assert re.search("silent|serial port failed|connection", report["cause"])


def test_a_cable_that_is_plugged_in_again_brings_no_jump(rig):
    with rig.counterpart() as arm, rig.run(rig.region) as run:
        arm.wait_for_motion(run)
        arm.pause()
        before = arm.states()[-1]
        time.sleep(0.2)  # Longer than a link may be silent, shorter than the loop waits.
        arm.resume()
        report = run.report(status=1)
        assert "silent" in report["cause"]
        assert_comes_to_rest(arm)
        travel = np.abs(arm.state_after(0)["position"] - np.array(before["position"])).max()
    # A quarter of the top speed, for the 0.1 s in which the loss is unknown, and the arm's lag.
    assert travel < 0.8 * 0.2


def test_the_arms_own_fault_is_the_cause(rig):
    with rig.counterpart() as arm, rig.run(rig.region) as run:
        arm.wait_for_motion(run)
        arm.tell("fault")
        assert OWN_FAULT[rig.name] in run.report(status=1)["cause"]
        assert_comes_to_rest(arm)


def test_ctrl_c_brakes_the_arm_and_leaves_it_held(rig):
    with rig.counterpart() as arm, rig.run(rig.region) as run:
        arm.wait_for_motion(run)
        run.send_signal(signal.SIGINT)
        assert run.report(status=130)["at_rest"]
        assert_comes_to_rest(arm)
        assert not arm.state_after(0)["errors"]


def test_a_wrong_address_gets_one_clear_error(rig):
    args, message = WRONG_ADDRESS[rig.name]
    with rig.run(rig.region, args=args) as run:
        output, errors = run.finish(status=1)
    assert not output and message in errors and len(errors.splitlines()) == 1


def test_a_missing_library_names_the_remedy(rig):
    name = rig.name
    elsewhere = "runtime" if name == "ros2" else "ros2"
    words = ["pg-arm-deploy", "check", rig.policy, "--driver", name]
    with Runtime(elsewhere, words, rig.folder) as check:
        remedy = "Source your ROS 2" if name == "ros2" else f"./deploy[{name}]"
        assert remedy in check.finish(status=1)[1]
