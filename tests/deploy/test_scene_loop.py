"""The loop in a scene, with the desk arm in PyBullet, which reports any collision as a fault."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pg_arm_deploy import (
    Controller,
    Goal,
    Loop,
    LoopOptions,
    PgArmError,
    Scene,
    Shape,
    Waypoint,
    check_program,
    read_flight_log,
    read_waypoints,
)
from pg_arm_deploy.loop.flight_log import replay
from pg_arm_deploy.scene import Pose
from pg_arm_envs.sim.driver import SimulatedDriver

# A ball on the table, which the tool grasps 10 mm below its top.
RADIUS, GRASP, ABOVE = 0.02, 0.03, 0.08
HERE, THERE = (-0.2, -0.15), (-0.25, 0.0)
SCENE = Scene({"ball": Shape.sphere(RADIUS, (*HERE, RADIUS))})
BALL_TABLE = f"[[shapes]]\nname='ball'\nkind='sphere'\nradius={RADIUS}\nposition={[*HERE, RADIUS]}"
PROGRAM = f"""x,y,z,straight,pick_up,put_down
{HERE[0]},{HERE[1]},{ABOVE},,,
{HERE[0]},{HERE[1]},{GRASP},1,ball,
{HERE[0]},{HERE[1]},{ABOVE},1,,
{THERE[0]},{THERE[1]},{ABOVE},,,
{THERE[0]},{THERE[1]},{GRASP},1,,1
{THERE[0]},{THERE[1]},{ABOVE},1,,
"""


@pytest.fixture(scope="module")
def policy(trained_for):
    return Controller(trained_for("scene"))


@pytest.fixture
def arm(desk):
    with contextlib.closing(SimulatedDriver(desk, real_time=False)) as driver:
        yield driver


def down(place, **how):
    return Waypoint((*place, GRASP), straight=True, **how)


def test_a_program_moves_a_part_and_its_log_replays(policy, arm):
    Path("pick.csv").write_text(PROGRAM)
    program, options = read_waypoints("pick.csv"), LoopOptions(log="a.jsonl")
    with Loop(policy, arm, *program, scene=SCENE, options=options) as loop:
        assert loop.wait(60).state == "reached"
    assert loop.report().cause is None and loop.scene.carried is None
    assert loop.scene.shapes["ball"].pose.position == pytest.approx((*THERE, RADIUS), abs=0.002)

    ticks = [entry for entry in read_flight_log("a.jsonl") if "error_mm" in entry]
    told = [(e["waypoint"], len(e["shapes"]), round(1e3 * e["carried"][8])) for e in ticks]
    # By waypoint: how many shapes the guard is told of, and the carried part's diameter [mm].
    assert list(dict.fromkeys(told)) == [
        (0, 1, 0), (1, 0, 0), (2, 0, 24), (2, 0, 40), (3, 0, 40), (4, 0, 24), (5, 0, 0), (5, 1, 0),
    ]  # fmt: skip
    assert Path("a.jsonl").read_text().count('"scene"') == 7
    assert replay("a.jsonl", policy) == 0


def test_a_caller_picks_a_part_up_and_a_free_move_is_fully_guarded(policy, arm):
    with Loop(policy, arm, (*HERE, ABOVE), scene=SCENE, options=LoopOptions(log="a.jsonl")) as loop:
        loop.wait(60)
        loop.set_goal((*HERE, GRASP))
        assert "the goal is in or on 'ball'" in loop.wait(60).reason
        loop.set_goal(down(HERE, touch="ball"))
        assert loop.wait(60).state == "reached"
        loop.pick_up("ball")
        loop.set_scene(Scene({"far": Shape.sphere(0.1, (2, 0, 0))}))
        assert loop.scene.names == ["far", "ball"]
        loop.set_goal((*HERE, ABOVE))
        assert loop.wait(60).state == "reached"
        loop.put_down()
    assert loop.report().cause is None
    height = loop.scene.shapes["ball"].pose.position[2]
    assert height == pytest.approx(RADIUS + ABOVE - GRASP, abs=0.003)
    free = [e for e in read_flight_log("a.jsonl") if "error_mm" in e and "straight" not in e]
    assert {round(1e3 * e["carried"][8]) for e in free} == {0, 40}


def test_threads_change_the_scene_and_no_shape_is_lost(policy, arm):
    goal, crate = (*THERE, 0.2), Shape.box((0.06, 0.06, 0.06), (2, 0, 0))

    def add(number):
        with contextlib.suppress(PgArmError):
            loop.add_shape(f"crate {number}", crate)
            return f"crate {number}"

    with Loop(policy, arm, goal, scene=Scene({"lid": Shape.sphere(0.03, goal)})) as loop:
        assert loop.wait(60).state == "blocked"
        with ThreadPoolExecutor(4) as threads:
            added = set(threads.map(add, range(40))) - {None}
        assert len(added) == policy.max_shapes - 1 and set(loop.scene.names) == {"lid", *added}
        with pytest.raises(PgArmError, match="would take 33 shapes, and this policy takes 32"):
            loop.set_obstacles([[1, 1, 1, 0.1]])
        loop.move_shape("lid", (2, 2, 0))
        assert loop.wait(60).state == "reached"
    assert loop.report().cause is None and len(arm.scene.shapes[0]) == 32


def test_a_program_for_the_task_obstacles_runs_on_a_scene_file(policy):
    goal = (*THERE, 0.2)
    program = Goal(goal, obstacles=[[*goal, 0.04]]), goal, Goal(goal, obstacles=[])
    assert [w.reached for w in check_program(policy, *program).waypoints] == [False, False, True]


def test_a_start_inside_a_shape_names_it_and_sends_nothing(policy, arm):
    tool = policy.forward_kinematics(policy.home)[0]
    scene = SCENE.added("hood", Shape.box((0.1, 0.1, 0.1), tool))
    arm.send = None
    with (
        pytest.raises(PgArmError, match=r"arm starts inside 'hood'\."),
        Loop(policy, arm, tool, scene=scene),
    ):
        pass
    rod = Shape.box((0.01, 0.01, 0.2), (0, 0, 0.1))
    tip = Scene(carried=rod).put_down(Pose(*map(tuple, policy.forward_kinematics(policy.home))))
    post = Shape.sphere(0.03, tip.shapes["part"].pose.apply((0, 0, 0.08)))
    with pytest.raises(PgArmError, match="carried part 'rod' starts inside 'post'"):
        check_program(policy, tool, scene=Scene({"post": post}, rod, "rod"))


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ([Waypoint((*HERE, GRASP), pick_up="ball")], "must be straight"),
        ([down(HERE, pick_up="bal")], "no shape 'bal'. Its shapes: ball"),
        ([down(HERE, touch="bal")], "touch is 'bal'"),
        ([down(HERE, pick_up="ball", blend=0.01)], "cannot blend"),
        (2 * [down(HERE, pick_up="ball")], "Waypoint 2: 'ball' is being carried"),
        ([down(HERE, put_down=True)], "carries nothing"),
        ([Waypoint((-0.2, -0.18, 0.36), straight=True, pick_up="ball")], "too far to be picked"),
        ([Goal((*HERE, ABOVE), shapes=[])], "as its scene, not in a goal"),
    ],
)
def test_a_pick_that_cannot_be_right_is_refused_beforehand(policy, program, message):
    with pytest.raises(PgArmError, match=message):
        check_program(policy, *program, scene=SCENE)


def test_the_command_takes_a_scene_and_another_tasks_file_refuses_it(policy, trained, cli):
    Path("cell.toml").write_text(BALL_TABLE)
    flags = "--scene", "cell.toml", "--goal", *HERE, RADIUS
    status, out, _ = cli("run", policy.file.path, *flags, "--check", "--json")
    assert status == 3 and "'ball'" in json.loads(out)["waypoints"][0]["reason"]
    status, _, errors = cli("run", trained.policy, *flags)
    assert status == 1 and "task is 'reach', which takes no scene" in errors
