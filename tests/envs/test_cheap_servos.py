import contextlib
import dataclasses

import numpy as np
import pytest

from pg_arm.evaluation.settings import EvalSettings
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.control.rest_latch import finest_tolerance
from pg_arm_envs.env.sampler import EpisodeSampler, inputs_at
from pg_arm_envs.settings import NO_DISTURBANCES, Disturbances, EnvSettings
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.plant import Plant

COUNT = 2 * np.pi / 4096
HOBBY = {
    "resolution": COUNT,
    "dead_band": 3 * COUNT,
    "backlash": np.radians(1),
    "sag": np.radians(2),
}


def fixed(base=NO_DISTURBANCES, **values):
    return dataclasses.replace(base, **{name: (value, value) for name, value in values.items()})


def modelled(arm, starts, disturbances, rng):
    plant = Plant(arm, len(starts), Physics(30, 1, modelled=True), disturbances)
    plant.place(slice(None), starts, rng)
    return contextlib.closing(plant)


def rests(arm, start, moves, **flaws):
    """How far from `start` the joints rest after each move."""
    rng, found = np.random.default_rng(0), []
    with modelled(arm, start[None], fixed(**flaws), rng) as plant:
        for move in moves:
            for _ in range(20):
                plant.follow(start[None] + move, None, rng)
            found.append(plant.position[0] - start)
    return np.array(found)


@pytest.mark.parametrize(
    ("flaws", "expected"),
    [
        ({"dead_band": 0.01}, [0, 0.04, 0.04, 0.01]),
        ({"backlash": 0.02}, [0, 0.04, 0.04, 0.01]),
        ({"backlash": 0.02, "dead_band": 0.01}, [0, 0.03, 0.03, 0.02]),
    ],
)
def test_a_joint_ignores_what_is_within_its_play(desk, flaws, expected):
    found = rests(desk, desk.home, [0.009, 0.05, 0.031, 0], **flaws)
    assert found[:, 0] == pytest.approx(expected, abs=1e-6)


def test_friction_holds_a_joint_and_then_lets_it_slip(desk):
    found = rests(desk, desk.home, [0.019, 0.021, 0.03], friction=0.02)
    assert found[0, 0] == pytest.approx(0, abs=1e-9)
    assert 0.01 <= found[1, 0] <= 0.011 and found[2, 0] == pytest.approx(found[1, 0], abs=1e-6)


def test_sag_lowers_the_tool_and_spares_a_joint_that_bears_no_load(desk):
    stretched, tool = np.array([0, 1.4, 0.1, 0.1]), ControlLaw.of(desk, "reach", EnvSettings()).task
    (bent,) = rests(desk, stretched, [0], sag=0.03)
    heights = tool.kinematics.tool_position(np.array([stretched, stretched + bent]))[:, 2]
    assert heights[1] < heights[0] - 0.005
    assert bent[0] == pytest.approx(0, abs=1e-9) and np.abs(bent).max() == pytest.approx(0.03, 0.1)


def last_second(arm, expected, actual, count=40):
    """The tool's error [m] and the commands' spread [counts], going straight for each solution."""
    law, rng = (
        ControlLaw.of(arm, "reach", EnvSettings(disturbances=expected)),
        np.random.default_rng(0),
    )
    with contextlib.closing(EpisodeSampler(arm, law.task, 0, 0.6)) as sampler:
        specs = sampler.fresh(rng, count)
    goal, state, ticks = inputs_at(law.task, specs, np.zeros(1)), law.initial_state(count), []
    goal |= {"goal_joints": specs["solution"].astype("f"), "to_joints": np.ones((count, 1), "f")}
    with modelled(arm, 0.8 * specs["solution"] + 0.2 * arm.home, actual, rng) as plant:
        for _ in range(120):
            seen = law.observe(plant.reading.astype("f"), goal, state)[0]
            state = law.act(seen.way / (np.abs(seen.way).max(1, keepdims=True) + 1e-12), seen)
            plant.follow(state.motion.command, None, rng)
            ticks.append((plant.position, state.motion.command))
    positions, commands = np.array(ticks[-30:]).swapaxes(0, 1)
    misses = [law.task.kinematics.tool_position(q) - goal["goal_position"] for q in positions]
    return np.linalg.norm(misses, axis=2).max(0), np.ptp(commands, axis=0).max(1) / COUNT


def test_the_commands_come_to_rest_only_with_the_latch(desk):
    hobby = fixed(Disturbances(), **HOBBY)
    assert np.mean(last_second(desk, Disturbances(), hobby)[1] <= 1) < 0.7
    for actual in (hobby, NO_DISTURBANCES):
        error, spread = last_second(desk, hobby, actual)
        assert np.mean((spread <= 1) & (error <= finest_tolerance(desk, hobby))) >= 0.95


def test_good_servos_have_no_latch_and_keep_their_tolerance(desk):
    assert ControlLaw.of(desk, "reach", EnvSettings()).state_widths().observer.latch == {}
    assert EvalSettings(noise=1e-3, resolution=5e-4).tolerance(desk, 1e-3) == 1e-3
    assert 1e-3 < EvalSettings(resolution=COUNT).tolerance(desk, 1e-3) <= 3e-3
    assert EvalSettings(resolution=COUNT, tolerance_mm=0.5).tolerance(desk, 1e-3) == 5e-4
