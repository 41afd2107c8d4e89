"""Starts and goals in a user's own cell, checked against PyBullet's geometry."""

from dataclasses import replace

import numpy as np
import pytest

from pg_arm_deploy import PgArmError
from pg_arm_deploy.scene import GoalRegion, Scene, Shape
from pg_arm_envs.env import given_scene
from pg_arm_envs.env.sampler import EpisodeSampler
from pg_arm_envs.env.scene_sources import scene_source
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.sim.bullet.shapes import collision_shape
from pg_arm_envs.sim.bullet.world import BulletWorld
from pg_arm_envs.tasks.scene import Scene as SceneTask

INSIDE = GoalRegion.box((0.13, 0.13, 0.08), (0.2, 0, 0.04))
WALLS = {
    "near": Shape.box((0.01, 0.15, 0.08), (0.13, 0, 0.04)),
    "far": Shape.box((0.01, 0.15, 0.08), (0.27, 0, 0.04)),
    "left": Shape.box((0.15, 0.01, 0.08), (0.2, 0.07, 0.04)),
    "right": Shape.box((0.15, 0.01, 0.08), (0.2, -0.07, 0.04)),
}
REGIONS = {
    "bin": replace(INSIDE, direction=(0, 0, -1)),
    "beside": GoalRegion.box((0.1, 0.05, 0.05), (0.1, 0.2, 0.15), rpy=(0, 0, 0.5)),
}
CELL = Scene(WALLS, goal_regions=REGIONS)


def sampler(arm, scene, **source):
    return EpisodeSampler(arm, SceneTask.of(arm, 30), scenes=scene_source(scene, 32, **source))


def drawn(arm, scene, count=40, seed=0, **source):
    return sampler(arm, scene, **source).fresh(np.random.default_rng(seed), count)


def test_goals_fill_each_region_in_its_direction_and_both_ends_have_room(desk):
    specs = drawn(desk, CELL)
    in_bin, beside = (region.contains(specs["goal_position"]) for region in REGIONS.values())
    assert np.all(in_bin ^ beside) and 12 <= in_bin.sum() <= 28
    tool = SceneTask.of(desk, 30).kinematics.forward(specs["solution"]).tool_rotation
    assert np.allclose(tool[in_bin, :, 2], (0, 0, -1), atol=1e-3)
    assert np.array_equal(specs["goal_orientation"].any(axis=1), in_bin)

    world = BulletWorld(desk.rig)
    client = {"physicsClientId": world.client}
    walls = [
        pb.createMultiBody(0, collision_shape(row, world.client), -1, row[1:4], row[4:8], **client)
        for row in CELL.rows()
    ]
    distances = []
    for position in np.vstack([specs["start"], specs["solution"]]).tolist():
        world.pose(position)
        for wall in walls:
            distances += [p[8] for p in pb.getClosestPoints(world.arms[0], wall, 0.05, **client)]
    assert 0.004 < min(distances) < 0.02


def test_with_no_region_a_good_share_of_the_goals_is_in_the_bin(desk):
    goals = drawn(desk, Scene(WALLS), 60)["goal_position"]
    assert 0.15 < INSIDE.contains(goals).mean() < 0.6
    assert np.ptp(goals, axis=0).min() > 0.3


@pytest.mark.parametrize("shapes", [{}, {"far away": Shape.sphere(0.1, (5, 0, 0))}])
def test_a_scene_with_nothing_in_reach_still_gives_goals(desk, shapes):
    assert drawn(desk, Scene(shapes), 3)["solution"].shape == (3, 4)


def test_training_reuses_a_fixed_pool_that_evaluation_never_meets(desk, monkeypatch):
    monkeypatch.setattr(given_scene, "BLOCKS", 1)
    monkeypatch.setattr(given_scene, "BLOCK_SIZE", 8)
    pools = [drawn(desk, CELL, 200, seed, reusing=True)["solution"] for seed in (0, 1)]
    first, second, scored = ({*map(tuple, x)} for x in (*pools, drawn(desk, CELL, 8)["solution"]))
    assert first == second and len(first) == 8 and not first & scored


def test_generated_scenes_are_mixed_in_and_each_episode_keeps_its_own_start(desk):
    scene, poses = Scene({"ball": Shape.sphere(0.1, (2, 0, 0))}), sampler(desk, None).poses
    starts = poses.draw(rng := np.random.default_rng(0), 30)
    specs = scene_source(scene, 32, generated_share=0.3)(desk, poses).draw(rng, 30, starts)
    assert 15 <= (specs["shapes"][:, 0] == scene.rows()).all(axis=1).sum() <= 27
    assert np.array_equal(specs["start"], starts)


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        (Scene(goal_regions={"loft": GoalRegion.box((0.1,) * 3, (0, 0, 2))}), "region 'loft'"),
        (Scene(WALLS | {"crate": Shape.box((1, 1, 1))}), "'crate' is in the way"),
        (Scene(carried=Shape.sphere(1), carried_name="globe"), "'globe' is in the way"),
        (Scene({str(n): WALLS["far"] for n in range(33)}), "33 shapes, and this policy takes 32"),
    ],
)
def test_a_scene_that_gives_no_episode_is_refused_by_name(desk, scene, cause):
    with pytest.raises(PgArmError, match=cause):
        sampler(desk, scene)


def test_a_given_start_inside_a_shape_is_refused(desk):
    tool = SceneTask.of(desk, 30).kinematics.tool_position(desk.home[None])[0]
    among = sampler(desk, Scene({"ball": Shape.sphere(0.02, tool)}))
    with pytest.raises(PgArmError, match="too close to 'ball'"):
        among.fresh(np.random.default_rng(0), 1, {"start": desk.home[None]})
