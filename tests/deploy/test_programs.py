"""Programs: joint angles, straight moves, speeds, blends and the gripper, and checking them."""

import json
from pathlib import Path

import numpy as np
import pytest

from drivers import GOAL, OTHER_GOAL, ModelArm, limit_shares
from pg_arm_deploy import (
    Goal,
    Loop,
    LoopOptions,
    PgArmError,
    Waypoint,
    check_program,
    read_flight_log,
    run_loop,
)
from pg_arm_deploy.loop.flight_log import replay
from pg_arm_deploy.loop.rehearsal import MAX_WAYPOINTS

ABOVE, BELOW, ASIDE = (0.1, 0.25, 0.2), (0.1, 0.25, 0.1), (-0.1, 0.25, 0.2)
BEHIND = (-0.1, -0.25, 0.2)  # The line from ABOVE passes through the arm's own axis.
NEAR_ABOVE = [-1.95, -0.18, -0.94, -0.78]  # with every joint far from its limits
POSTURE = [0.5, 0.3, 0.9, 0.4]


class HandArm(ModelArm):
    def __init__(self, controller):
        super().__init__(controller, NEAR_ABOVE)
        self.grips = []

    def gripper(self, opening):
        self.grips.append((opening, len(self.sent)))


def tool_path(controller, arm):
    return controller.forward_kinematics(arm.sent)[0]


def test_a_program_descends_straight_grips_waits_and_goes_home(controller, clock):
    program = [
        Waypoint(ABOVE, gripper=1, wait=0),
        Waypoint(BELOW, straight=True, tool_speed=0.1, gripper=0),
        Waypoint(gripper=0, wait=0.5),
        Waypoint(joints=dict(reversed(list(zip(controller.joint_names, POSTURE, strict=True))))),
        Waypoint(joints="home"),
    ]
    arm, foreseen = HandArm(controller), check_program(controller, *program, start=NEAR_ABOVE)
    report = run_loop(controller, arm, *program, options=LoopOptions(log="a.jsonl"))
    assert report.status == "reached" and arm.position == pytest.approx(controller.home, abs=0.01)
    assert np.abs(np.array(arm.sent) - POSTURE).max(axis=1).min() < 0.01
    path, ((opened, top), (closed, bottom)) = tool_path(controller, arm), arm.grips
    assert (opened, closed) == (1, 0) and path[top] == pytest.approx(ABOVE, abs=1e-3)
    assert np.abs(path[top:bottom, :2] - ABOVE[:2]).max() < 0.002
    assert 30 * np.abs(np.diff(path[top:bottom, 2])).max() == pytest.approx(0.1, rel=0.05)
    assert np.abs(path[bottom : bottom + 45] - BELOW).max() < 0.001
    assert np.abs(path[bottom + 65] - BELOW).max() > 0.01
    assert foreseen.reached and foreseen.seconds == pytest.approx(report.seconds, rel=0.15)

    lines = list(read_flight_log("a.jsonl"))
    assert [(e["waypoint"], e["gripper"]) for e in lines if "gripper" in e] == [(0, 1), (1, 0)]
    assert replay("a.jsonl", controller) == 0


def test_a_dry_run_leaves_the_gripper_alone(controller, clock):
    arm, options = HandArm(controller), LoopOptions(dry_run=True)
    assert run_loop(controller, arm, Waypoint(GOAL, gripper=0), options=options).status == "reached"
    assert not arm.grips


def test_a_blend_passes_within_its_radius_without_stopping(controller, clock):
    seconds = []
    for blend in (0, 0.04):
        arm, last = HandArm(controller), Waypoint(BELOW, straight=True)
        corner = Waypoint(ABOVE, straight=True, tool_speed=0.3, blend=blend)
        seconds.append(run_loop(controller, arm, ASIDE, corner, last).seconds)
        path = tool_path(controller, arm)
        path = path[np.flatnonzero(np.linalg.norm(path - ASIDE, axis=1) < 1e-3)[-1] :]
        distance = np.linalg.norm(path - ABOVE, axis=1)
        slowest = 30 * np.linalg.norm(np.diff(path, axis=0), axis=1)[distance[1:] < 0.04].min()
        assert distance.min() < max(blend, 1e-3) and (slowest > 0.03) == bool(blend)
    assert seconds[1] < seconds[0] - 0.15


@pytest.mark.parametrize(("hz", "blend"), [(30, 0), (30, 0.05), (500, 0.05)])
def test_a_waypoints_speed_is_a_share_of_the_runs_and_holds_from_its_start(
    controller, clock, hz, blend
):
    program = Waypoint(GOAL, blend=blend), Waypoint(OTHER_GOAL, speed=0.4), GOAL
    arm, speed = ModelArm(controller), 1 if hz == 30 else 0.8
    options = LoopOptions(servo_hz=hz, speed=speed, log="a.jsonl")
    assert run_loop(controller, arm, *program, options=options).status == "reached"
    assert limit_shares(controller, np.float32(arm.first), arm.sent, hz).max() <= 1
    for waypoint, share in enumerate((1, 0.4, 1)):
        lines = [e for e in read_flight_log("a.jsonl") if e.get("waypoint") == waypoint]
        sent = [target for line in lines for _, target in line["sent"]]
        fastest = (np.abs(np.diff(sent, axis=0)) * hz / controller.limits.velocity).max()
        assert 0.6 * share * speed < fastest <= share * speed
    assert replay("a.jsonl", controller) == 0


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (Waypoint(BEHIND, straight=True, name="across"), "'across': .* in a straight line, as"),
        (Goal(BEHIND, straight=True), "in a straight line"),
        (Waypoint(joints=[3.1, 0, 0, 0]), r"'waist' is asked to go to 3\.1000, outside"),
        (Waypoint(joints=[0, 1.5, 1.5, 0]), "cannot be reached, as .*collision"),
        (Waypoint(joints={"waist": 0}), "every joint; shoulder, elbow"),
        (Waypoint(joints={"wasit": 0}), "one of waist"),
        (Waypoint(joints="ready"), "one of home"),
        (Waypoint(GOAL, joints="home"), "not both"),
        (Waypoint(joints="home", straight=True), "cannot be straight"),
        (Waypoint(GOAL, gripper=0), "driver has none"),
        (Waypoint(GOAL, gripper=80), "gripper is 80"),
        (Waypoint(GOAL, speed=50), "speed is 50"),
        (Waypoint(GOAL, wait=float("nan")), "wait is nan"),
        (Waypoint(GOAL, blend=20), "in metres"),
        (Waypoint(GOAL, blend=0.02, wait=1), "cannot blend"),
        (Waypoint(GOAL, tool_speed=0.1), "for a straight move"),
    ],
)
def test_a_program_that_cannot_be_played_is_refused_before_anything_moves(controller, wrong, cause):
    arm = ModelArm(controller)
    with pytest.raises(PgArmError, match=f"^Waypoint 2.*{cause}"):
        run_loop(controller, arm, ABOVE, wrong)
    assert not arm.sent and not hasattr(arm, "hz")


def test_a_running_loop_refuses_an_impossible_line_but_a_single_goal_stops_on_it(controller):
    start = ModelArm(controller, NEAR_ABOVE)
    for _ in range(90):
        start.position = controller.step(start.position, ABOVE)
    with Loop(controller, arm := ModelArm(controller, start.position), ABOVE) as loop:
        with pytest.raises(PgArmError, match="in a straight line"):
            loop.follow([Waypoint(BEHIND, straight=True)])
        assert loop.wait(20).state == "reached"
        loop.set_goal(Waypoint(BEHIND, straight=True))
        assert loop.wait(30).state == "blocked"
    line, gone = np.subtract(BEHIND, ABOVE), tool_path(controller, arm)[-1] - ABOVE
    share = gone @ line / (line @ line)
    assert 0.2 < share < 0.9 and gone == pytest.approx(share * line, abs=0.002)


def test_a_named_pose_comes_from_the_file(controller, clock):
    controller.file.metadata["named_poses"] = {"ready": POSTURE}
    run_loop(controller, arm := ModelArm(controller), Waypoint(joints="Ready"))
    assert arm.position == pytest.approx(POSTURE, abs=0.01)


def test_the_check_says_of_each_waypoint_what_would_happen(trained, cli):
    rows = ["name,x,y,z,wait", "high,0.1,0.25,0.2,", "low,0.1,0.25,0.03,2", "far,0.6,0,0.3,"]
    Path("a.csv").write_text("\n".join([*rows, "back,0.1,0.25,0.2,"]))
    status, output, _ = cli("run", trained.policy, "--waypoints", "a.csv", "--check", "--json")
    high, low, far, back = json.loads(output)["waypoints"]
    assert status == 3 and [w["reached"] for w in (high, low, far, back)] == [1, 1, 0, 1]
    assert (far["name"], far["reason"]) == ("far", "the goal is out of reach")
    assert 2.2 < low["seconds"] < 4 and 0 < low["clearance_mm"] < min(30, high["clearance_mm"])
    status, output, _ = cli(
        "run", trained.policy, "--joints", "home", "--check", "--start", *POSTURE
    )
    assert status == 0 and "1 of 1 reached" in output


def test_the_check_starts_where_the_arm_is_and_sends_nothing(controller):
    arm, home = ModelArm(controller, POSTURE), Waypoint(joints="home")
    arm.default_speed, there = 0.25, check_program(controller, home, start=POSTURE).seconds
    assert check_program(controller, home, driver=arm).seconds == pytest.approx(4 * there)
    assert check_program(controller, home).seconds < there / 2 and not arm.sent
    with pytest.raises(PgArmError, match="Split it"):
        check_program(controller, *(MAX_WAYPOINTS + 1) * [home])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--straight", "--straight belongs to a --goal"),
        ("--gripper 0", "--gripper belongs to a --goal"),
        ("--joints home --goal 0 0 0", "Give one of"),
        ("--joints waist=0 1 2 3", "name=angle once for each"),
        ("--joints waist=0 waist=1", "name=angle once for each"),
        ("--joints 0 0", "needs 4 numbers"),
        ("--joints home --gripper 1", "driver has none"),
        ("--joints home --start home", "belongs to --check"),
        ("--check", "--check needs"),
    ],
)
def test_flags_that_do_not_fit_are_refused(trained, cli, flags, cause):
    status, output, errors = cli("run", trained.policy, *flags.split())
    assert (status, output) == (1, "") and cause in errors
