"""What is found out about an arm, and the user's cell."""

import contextlib
import re
from functools import partial

import numpy as np
import pytest

from pg_arm_assets.cell import Box, Cell
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.env.sampler import EpisodeSampler
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.sim.driver import SimulatedDriver
from pg_arm_envs.tasks.reach import Reach
from urdfs import BOX, arm, joint, link, robot, save


def desk_in(**cell):
    return load_arm(RobotSettings(robot="desk4", cell=Cell(**cell)))


def draws_of(model):
    return contextlib.closing(EpisodeSampler(model, Reach.of(model, 30)))


def drawn(model, count=400):
    with draws_of(model) as sampler:
        return list(sampler.fresh(np.random.default_rng(0), count).values())


def test_missing_efforts_and_speeds_are_enough_to_follow_commands(tmp_path):
    content = (
        arm()
        .replace('effort="40" velocity="2"', 'effort="0" velocity="0"')
        .replace('"0.5"', '"50"')
    )
    model = load_arm(save(tmp_path / "a.urdf", content))
    assert sum("are missing" in note for note in model.notes) == 2
    assert np.all(model.limits.velocity == 1.5) and np.all(model.limits.acceleration > 7.5)
    level = np.array([0, np.pi / 2, 0])
    with contextlib.closing(SimulatedDriver(model, start=level)) as driver:
        for _ in range(15):
            driver.send(level)
        assert driver.read().position == pytest.approx(level, abs=1e-3)


def test_links_that_always_overlap_are_ignored(tmp_path):
    ball = '<sphere radius="0.15"/>'
    content = robot(
        link("base", ""), link("a", ball), link("b", ""), link("c", ball), link("tool", BOX),
        joint("j1", "base", "a", axis="0 0 1", xyz="0 0 1"),
        joint("j2", "a", "b", xyz="0 0 0.1"),
        joint("j3", "b", "c", axis="1 0 0", xyz="0 0 0"),
        joint("j4", "c", "tool", "fixed", xyz="0 0 0.3"),
    )  # fmt: skip
    assert load_arm(save(tmp_path / "a.urdf", content)).ignored_pairs == [(1, 3)]


def test_home_is_free_where_the_zero_pose_collides():
    model = desk_in(boxes=(Box((-0.1, -0.1, 0.4), (0.1, 0.1, 0.7)),))
    with draws_of(model) as sampler:
        assert sampler.poses.clearance.is_free(np.array([np.zeros(4), model.home])).tolist() == [
            False,
            True,
        ]
    inside = np.all(np.abs(drawn(model)[1] - [0, 0, 0.55]) < [0.1, 0.1, 0.15], axis=1)
    assert not inside.any()


def test_the_task_looks_the_same_at_any_size(tmp_path):
    observations = []
    for size in (0.5, 5):
        scaled = partial(lambda factor, found: f"{float(found[0]) * factor:g}", size)
        content = re.sub(r"0\.(04|1|2)\b", scaled, arm()).replace('effort="40"', 'effort="0"')
        model = load_arm(save(tmp_path / "a.urdf", content))
        assert model.reach == pytest.approx(0.6 * size, rel=0.01)
        law, start = ControlLaw.of(model, "reach", EnvSettings()), np.float32([[0.1, 0.4, 0.6]])
        goal = {"goal_position": size * np.float32([[0.2, 0.1, 0.5]])}
        parts = law.observe(start, goal, law.initial_state(1))[1].parts
        # Clearances are in metres at any size, and the search for a solution stops by them.
        in_reaches = [
            part for name, part in parts.items() if not name.startswith(("way", "nearness"))
        ]
        observations.append(np.hstack(in_reaches))
    assert observations[0] == pytest.approx(observations[1], abs=1e-4)


def test_the_tool_offset_and_the_payload(desk):
    model = desk_in(tool_offset=(0.01, 0, 0.05), payload=0.9)
    tool = Kinematics.of(model.description).tool_position(np.zeros((1, 4)))
    assert tool[0] == pytest.approx([0.01, 0, 0.63])
    masses = [each.description.segments[-1].inertia.mass for each in (model, desk)]
    assert masses[0] - masses[1] == pytest.approx(0.9)
    assert np.all(model.limits.acceleration[1:] < desk.limits.acceleration[1:])


def test_tighter_limits_and_a_home():
    model = desk_in(
        joint_limits={"waist": (-0.5, 1)}, speed_limits={"elbow": 0.4}, home={"waist": 0.7}
    )
    assert (model.limits.lower[0], model.limits.upper[0], model.home[0]) == (-0.5, 1, 0.7)
    assert model.limits.velocity.tolist() == [3, 3, 0.4, 3]
    assert np.percentile(drawn(model)[0][:, 0], [0, 100]) == pytest.approx([-0.5, 1], abs=0.05)
    assert Arm.from_json(model.to_json()).to_json() == model.to_json()


@pytest.mark.parametrize(
    ("cell", "up", "lowest", "highest"),
    [
        ({}, [0, 0, 1], 0, 0.58),
        ({"table_height": "none"}, [0, 0, 1], -0.2, 0.58),
        ({"table_height": -0.1}, [0, 0, 1], -0.1, 0.58),
        ({"mounting": "ceiling", "table_height": -0.4}, [0, 0, -1], -0.4, 0),
        ({"mounting": "wall", "table_height": -0.2}, [1, 0, 0], -0.2, 0.44),
    ],
)
def test_the_mounting_and_the_table_bound_the_goals(cell, up, lowest, highest):
    model = desk_in(**cell)
    heights = drawn(model, 1500)[1] @ up
    assert model.rig.up.tolist() == up
    assert (
        lowest <= heights.min() < lowest + 0.05 and highest - 0.05 < heights.max() <= highest + 0.02
    )


def test_a_goal_region_reports_its_unreachable_share():
    region = Box((0.3, -0.01, 0.11), (0.7, 0.01, 0.13))  # The arm reaches 0.46 m at this height.
    model = desk_in(goal_region=region)
    share = float(next(note for note in model.notes if "out of reach" in note).split("%")[0])
    assert share == pytest.approx(60, abs=4)
    goals = drawn(model)[1]
    assert np.all((region.lower <= goals) & (goals <= [0.461, 0.01, 0.13]))


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ({"joint_limits": {"knee": (0, 1)}}, "'knee'.*waist, shoulder, elbow, wrist"),
        ({"joint_limits": {"waist": (-4, 1)}}, "within the description's -3 to 3"),
        ({"speed_limits": {"waist": 9}}, "above the description's 3"),
        ({"home": {"waist": 5}}, "outside -3 to 3"),
        ({"home": {"shoulder": 1.9, "elbow": 1}}, "home pose collides: .* with table"),
        ({"payload": 20}, "'shoulder' cannot hold the arm up"),
        ({"goal_region": Box((2, 2, 2), (3, 3, 3))}, "None of goal_region"),
        ({"table_height": 0.5}, "collides in every pose.*table is assumed.*cell.table_height"),
        ({"table_height": -100}, "table lies beyond.*in metres"),
        ({"boxes": (Box((200, 400, 0), (500, 600, 300)),)}, "box 1 lies beyond.*in metres"),
        ({"tool_offset": (0, 0, 5)}, "far longer than the arm"),
        ({"jerk_limits": {"knee": 1}}, "jerk_limits names 'knee'"),
        ({"joint_limits": {"waist": (1, -1)}}, "must rise"),
        ({"gripper_link": "tool"}, "names no file"),
        ({"mounting": "floor"}, "table, wall or ceiling"),
    ],
)
def test_an_impossible_cell_is_refused(cell, cause):
    with pytest.raises(DescriptionError, match=cause):
        desk_in(**cell)
