"""The simulated arm has weight, limited motors, a table and a body."""

import contextlib
import dataclasses

import numpy as np
import pytest

import urdfs
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.settings import NO_DISTURBANCES
from pg_arm_envs.sim.bullet.checker import CollisionChecker
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.driver import SimulatedDriver
from pg_arm_envs.sim.plant import Plant
from pg_arm_envs.sim.scene import scene_of

LEVEL = np.array([0, np.pi / 2, 0, 0])


def follow(arm, start, target, ticks=45, ramp=20, simulator="pybullet"):
    """The positions and collisions of an arm that is sent from `start` to `target`."""
    with contextlib.closing(SimulatedDriver(arm, simulator, start)) as driver:
        path = np.linspace(start, target, ramp + 1)[np.minimum(np.arange(1, ticks + 1), ramp)]
        positions = [driver.send(command) or driver.read().position for command in path]
    return np.array(positions), driver.collided


def test_motors_hold_the_arm_only_within_their_effort(desk):
    positions, collided = follow(desk, LEVEL, LEVEL)
    assert positions[-1] == pytest.approx(LEVEL, abs=2e-3)
    assert not collided
    weak = dataclasses.replace(
        desk, limits=dataclasses.replace(desk.limits, effort=np.full(4, 0.3))
    )
    positions, collided = follow(weak, LEVEL, LEVEL)
    assert positions[-1, 1] > LEVEL[1] + 0.1
    assert collided


def test_a_long_thin_chain_holds_its_pose(tmp_path):
    rod = '<cylinder radius="0.01" length="0.15"/>'
    links = [urdfs.link(f"l{n}", rod, inertial="") for n in range(13)]
    axes, limit = 6 * ["0 0 1", "0 1 0"], '<limit lower="-2" upper="2" velocity="2"/>'
    joints = [
        urdfs.joint(f"j{n}", f"l{n}", f"l{n + 1}", axis=axis, limit=limit)
        for n, axis in enumerate(axes)
    ]
    text = urdfs.robot(*links, *joints, urdfs.frame("tool0", "l12"))
    pose = np.array([0, 1.2, *np.random.default_rng(0).uniform(-0.2, 0.2, 10)])
    positions, collided = follow(load_arm(urdfs.save(tmp_path / "chain.urdf", text)), pose, pose)
    assert np.abs(positions - pose).max() < 1e-3 and not collided


def test_motors_keep_to_the_descriptions_speed(desk):
    positions, _ = follow(desk, [0, 0, 0, 0], [2.5, 0, 0, 0], ramp=1)
    assert 30 * np.diff(positions[:, 0]).max() == pytest.approx(3.0, rel=0.01)


@pytest.mark.parametrize("simulator", ["pybullet", "mujoco"])
def test_the_table_stops_the_arm(desk, simulator):
    assert not follow(desk, LEVEL, LEVEL, simulator=simulator)[1]
    positions, collided = follow(desk, LEVEL, [0, 1.9, 0.6, 0], simulator=simulator)
    assert collided
    assert Kinematics.of(desk.description).tool_position(positions)[:, 2].min() > -0.01


def test_the_arm_stops_against_itself():
    panda = load_arm("panda")
    folded = np.array([0, -1.0, 0, -3.1, 0, 0.3, 0])
    positions, collided = follow(panda, panda.home, folded)
    with contextlib.closing(CollisionChecker(panda.rig)) as clearance:
        wanted, reached = (list(clearance.contacts(pose)) for pose in (folded, positions[-1]))
    assert collided and "table" not in {panda.rig.part_names[c.pair[1]] for c in wanted}
    assert min(c.distance for c in wanted) < -0.02 and min(c.distance for c in reached) > -0.003


def waved(arm, physics, scene=None, simulator="pybullet", **disturbances):
    """The positions, readings and collisions of an arm whose joints all swing."""
    fixed = dataclasses.replace(NO_DISTURBANCES, **{k: (v, v) for k, v in disturbances.items()})
    start, rng, ticks = np.array([[0, 0.3, 0.5, 0.2]]), np.random.default_rng(0), []
    with contextlib.closing(Plant(arm, 1, physics, fixed, simulator=simulator)) as plant:
        plant.place(slice(None), start, rng)
        for tick in range(1, 61):
            hit = plant.follow(start + 0.25 * (1 - np.cos(0.15 * tick)), scene, rng)
            ticks.append((plant.position[0].copy(), plant.reading[0].copy(), hit[0]))
    return map(np.array, zip(*ticks, strict=True))


@pytest.mark.parametrize("physics", [Physics(30, 1), Physics(30, 1, modelled=True)])
def test_each_shortcut_follows_stock_physics(desk, physics):
    stock, quick = (next(waved(desk, p, delay_ms=40, gain=0.07)) for p in (Physics(30), physics))
    assert np.ptp(stock, axis=0).min() > 0.4
    assert np.abs(stock - quick).max() < 2e-3


def test_each_disturbance_is_what_it_says(desk):
    plain = next(waved(desk, Physics(30)))
    assert next(waved(desk, Physics(30), delay_ms=100))[3:] == pytest.approx(plain[:-3], abs=1e-4)
    assert np.abs(next(waved(desk, Physics(30), payload=4)) - plain).max() > 0.05
    true, read, _ = waved(desk, Physics(30), noise=1e-3)
    assert np.std(read - true) == pytest.approx(1e-3, rel=0.15)
    true, read, _ = waved(desk, Physics(30), resolution=0.01)
    assert read == pytest.approx(true.round(2))
    true, read, _ = waved(desk, Physics(30), dropped=0.5)
    assert np.mean(np.all(read[1:] == read[:-1], axis=1)) == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize("simulator", ["pybullet", "mujoco"])
def test_a_sphere_is_felt_only_where_it_is(desk, simulator):
    tool = Kinematics.of(desk.description).tool_position(np.array([[0.5, 0.8, 1, 0.7]]))[0]
    for centre, radius, touches in [(tool, 0.03, True), (-tool, 0.03, False), (tool, 0, False)]:
        scene = scene_of({"obstacles": np.array([[[*centre, radius]]])})
        *_, hit = waved(desk, Physics(30), scene, simulator)
        assert hit.any() == touches
