"""The simulated arm has weight, limited motors, a table and a body."""

import contextlib
import dataclasses

import numpy as np
import pytest

from pg_arm_envs.control.kinematics import Kinematics
from pg_arm_envs.episodes import Episodes
from pg_arm_envs.loading import load_arm
from pg_arm_envs.playback import ServoArms
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.sim.clearance import Clearance

LEVEL = np.array([0, np.pi / 2, 0, 0])


def follow(arm, start, target, ticks=45, ramp=20):
    """The positions and collisions of an arm that is sent from `start` to `target`."""
    with contextlib.closing(ServoArms(arm, np.array([start], float), 30)) as arms:
        path = np.linspace(start, target, ramp + 1)[np.minimum(np.arange(1, ticks + 1), ramp)]
        steps = [(arms.follow(command[None])[0], arms.position[0]) for command in path]
    return np.array([step[1] for step in steps]), any(step[0] for step in steps)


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


def test_motors_keep_to_the_descriptions_speed(desk):
    positions, _ = follow(desk, [0, 0, 0, 0], [2.5, 0, 0, 0], ramp=1)
    assert 30 * np.diff(positions[:, 0]).max() == pytest.approx(3.0, rel=0.01)


def test_the_table_stops_the_arm(desk):
    positions, collided = follow(desk, LEVEL, [0, 1.9, 0.6, 0])
    assert collided
    assert Kinematics.of(desk.description).tool_position(positions)[:, 2].min() > -0.01


def test_the_arm_stops_against_itself():
    panda = load_arm("panda")
    folded = np.array([0, -1.0, 0, -3.1, 0, 0.3, 0])
    positions, collided = follow(panda, panda.home, folded)
    with contextlib.closing(Clearance(panda.rig)) as clearance:
        wanted, reached = (list(clearance.contacts(pose)) for pose in (folded, positions[-1]))
    assert collided and "table" not in {panda.rig.part_names[c.pair[1]] for c in wanted}
    assert min(c.distance for c in wanted) < -0.02 and min(c.distance for c in reached) > -0.003


def test_one_physics_step_a_tick_follows_stock_physics(desk):
    paths = []
    for substeps in (1, 8):
        settings = EnvSettings(action_mode="step", substeps=substeps)
        with contextlib.closing(Episodes(desk, settings, 1)) as episodes:
            episodes.begin(np.array([0]), np.array([[0, 0.3, 0.5, 0.2]]), np.zeros((1, 3)))
            path = []
            for tick in range(60):
                episodes.step(0.4 * np.cos(0.15 * tick + np.arange(4)[None]))
                path.append(episodes.position[0])
            paths.append(np.array(path))
    assert np.ptp(paths[1], axis=0).min() > 0.4
    assert np.abs(paths[0] - paths[1]).max() < 5e-3


def test_a_snapshot_goes_on_exactly_even_in_contact(desk):
    def push(episodes, ticks):
        outcomes = [episodes.step(np.tile([0.3, 1, 1, 0.5], (20, 1))) for _ in range(ticks)]
        assert outcomes[-1].info["collided"].sum() > 5
        return outcomes[-1].observation

    settings = EnvSettings(action_mode="step")
    with contextlib.closing(Episodes(desk, settings, 20, workers=2)) as first:
        first.reset(np.arange(20), np.random.default_rng(0))
        push(first, 30)
        snapshot = first.snapshot()
        first.forget_contacts()
        expected = push(first, 10)
    with contextlib.closing(Episodes(desk, settings, 20, workers=1)) as second:
        second.restore(snapshot)
        assert np.array_equal(push(second, 10), expected)
