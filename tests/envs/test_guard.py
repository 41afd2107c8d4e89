"""The collision guard, against PyBullet's own geometry."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest

from pg_arm_assets.cell import Box, Cell
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy import Controller
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.collision.clearance import ClearanceModel
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.env.batch import BatchEnv
from pg_arm_envs.env.sampler import EpisodeSampler
from pg_arm_envs.settings import NO_DISTURBANCES, EnvSettings
from pg_arm_envs.sim.bullet.checker import CollisionChecker
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.plant import Plant

SHELF = Cell(
    boxes=(Box((0.15, -0.3, 0.25), (0.5, 0.3, 0.26)), Box((-0.3, 0.1, 0), (-0.28, 0.12, 1)))
)
ARMS = {"panda": "panda", "xarm6": "xarm6", "shelf": RobotSettings(robot="desk4", cell=SHELF)}


def settled_gaps(arm, poses):
    model = ClearanceModel.of(arm)
    placement = model.separation.place(model.kinematics.frames(np.float32(poses)))
    return model.separation.solve(placement, 12).gap


def charge(arm, task, guard, count=24, ticks=90):
    """Which arms collide when all joints go flat out: half at the nearest thing, half at random."""
    settings = EnvSettings(action_mode="step", guard=guard, substeps=4)
    rng, collided = np.random.default_rng(0), np.zeros(count, bool)
    with contextlib.closing(BatchEnv(arm, task, settings, count)) as episodes:
        observation, starts = episodes.reset(np.arange(count), rng), episodes.command.copy()
        for tick in range(ticks):
            if tick % 20 == 0:
                action = rng.choice([-1.0, 0, 1], starts.shape)
            action[::2] = -np.sign(observation[::2, episodes.observation_parts["way_out"]])
            observation, *_, info = episodes.step(action, rng)
            collided |= info["collided"]
        return collided, np.abs(episodes.command - starts).max(axis=1)


@pytest.mark.parametrize("name", ARMS)
def test_it_passes_no_colliding_pose_and_walls_off_few_free_ones(name):
    arm = load_arm(ARMS[name])
    shares = np.random.default_rng(1).uniform(-0.1, 1.1, (1500, len(arm.home))).clip(0, 1)
    poses = arm.limits.lower + shares * (arm.limits.upper - arm.limits.lower)
    with contextlib.closing(
        CollisionChecker(arm.rig, arm.ignored_pairs, arm.snug_pairs)
    ) as clearance:
        touching, roomy = ~clearance.is_free(poses, 0), clearance.is_free(poses, 0.005)
    passed = settled_gaps(arm, poses).min(axis=0) >= 0
    assert touching.sum() > 200 and not passed[touching].any()
    assert passed[roomy].mean() > 0.99


@pytest.mark.parametrize("name", ARMS)
def test_hostile_actions_touch_nothing(name):
    collided, travelled = charge(load_arm(ARMS[name]), "obstacles", guard=True)
    assert not collided.any()
    assert np.median(travelled) > 1


@pytest.mark.parametrize("name", ["panda", "shelf"])
def test_hostile_actions_touch_no_shape_with_the_arm_or_its_part(name):
    collided, travelled = charge(load_arm(ARMS[name]), "scene", guard=True, count=16, ticks=70)
    assert not collided.any()
    assert np.median(travelled) > 0.5


def test_the_same_actions_collide_with_the_guard_off():
    assert charge(load_arm(ARMS["shelf"]), "obstacles", guard=False)[0].mean() > 0.5


def test_the_slopes_are_those_of_the_gaps(desk):
    law, rng = ControlLaw.of(desk, "reach", EnvSettings()), np.random.default_rng(0)
    poses, nudge = np.float32(rng.uniform(-1, 1, (50, 4))), np.float32(rng.normal(0, 1e-3, (50, 4)))
    state = law.initial_state(50)
    for _ in range(12):
        observed = law.observe(poses, {"goal_position": poses[:, :3]}, state)[0]
        state = observed.state
    change = (settled_gaps(desk, poses + nudge) - settled_gaps(desk, poses)).T
    miss = np.abs(change - np.einsum("bpj,bj->bp", observed.near.jacobian, nudge))
    assert np.median(miss) < 0.05 * np.median(np.abs(change))


def test_from_inside_the_margin_it_backs_out_whatever_is_asked(desk):
    poses = np.random.default_rng(0).uniform(desk.limits.lower, desk.limits.upper, (30_000, 4))
    gaps = settled_gaps(desk, poses).min(axis=0)
    starts = poses[(gaps > -0.001) & (gaps < -0.0002)][:12]
    settings = EnvSettings(action_mode="step", substeps=8)
    with contextlib.closing(BatchEnv(desk, "reach", settings, 12)) as episodes:
        cases = {"start": starts, "goal_position": np.ones((12, 3))}
        episodes.begin(cases, rng := np.random.default_rng(0))
        outcomes = [episodes.step(np.zeros((12, 4)), rng) for _ in range(30)]
        assert not any(outcome.info["collided"].any() for outcome in outcomes)
        assert settled_gaps(desk, episodes.command).min() > 0


def test_hostile_actions_touch_nothing_on_soft_late_servos_that_sag():
    arm, rng = load_arm("panda"), np.random.default_rng(0)
    law = ControlLaw.of(arm, "reach", EnvSettings(action_mode="step"))
    soft = replace(NO_DISTURBANCES, delay_ms=(100, 100), gain=(0.06, 0.06))
    with contextlib.closing(EpisodeSampler(arm, law.task)) as sampler:
        starts = sampler.fresh(rng, 24)["start"]
    with contextlib.closing(Plant(arm, 24, Physics(30), soft, simulator="mujoco")) as plant:
        plant.place(slice(None), starts, rng)
        state, way_out = law.initial_state(24), law.observation_parts()["way_out"]
        for _ in range(75):
            inputs = {"goal_position": np.ones((24, 3), "f")}
            observed = law.observe(np.float32(plant.reading), inputs, state)[0]
            state = law.act(-np.sign(observed.observation[:, way_out]), observed)
            assert not plant.follow(state.motion.command, None, rng).any()
    assert np.median(observed.near.distance.min(axis=1)) < 0.02


def test_frozen_readings_never_wind_the_commands_into_the_table(trained, desk):
    controller, rng = Controller(trained.policy), np.random.default_rng(0)
    heading = rng.uniform(-2, 2, 16)
    above = np.column_stack([0.3 * np.cos(heading), 0.3 * np.sin(heading), np.full(16, 0.06)])
    position = np.tile(desk.home, (16, 1))
    for _ in range(75):
        position = controller.step(position, above)
    commands = [controller.step(position, above - [0, 0, 0.03]) for _ in range(90)]
    heights = (
        controller.forward_kinematics(np.vstack(commands))[0][:, 2].reshape(90, 16).min(axis=0)
    )
    assert np.median(heights) < 0.028  # The offset winds up past the goal, until the guard acts.
    with contextlib.closing(CollisionChecker(desk.rig, desk.ignored_pairs)) as checker:
        assert checker.is_free(np.vstack(commands[::3]), 0).all()
