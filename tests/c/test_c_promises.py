"""The compiled graph keeps the file's promises, and ticks as onnxruntime does."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pg_arm
from hostile_weights import with_random_weights
from pg_arm.evaluation.episodes import breaks_limits
from pg_arm_deploy import Controller, PolicyFile
from pg_arm_deploy.c.engine import CEngine


def test_no_weights_collide(hostile, monkeypatch):
    engines = []

    def compiled(file, name):
        engines.append(CEngine(file))
        return engines[-1]

    monkeypatch.setattr(PolicyFile, "engine", compiled)
    score = pg_arm.evaluate(hostile, 32, as_trained=True, workers=1)
    assert engines and (score.collided, score.broke_limits) == (0, 0)


@settings(max_examples=5)
@given(st.integers(0, 2**32 - 1))
def test_no_weights_and_no_goals_break_a_limit(hostile, seed):
    controller, rng = Controller(hostile, engine="c"), np.random.default_rng(seed)
    limits, hz = controller.limits, controller.control_hz
    starts = np.vstack(
        [limits.lower, limits.upper, rng.uniform(limits.lower, limits.upper, (14, 4))]
    )
    position, commands = starts, []
    for tick in range(150):
        if tick % 30 == 0 or seed % 2:
            goals = rng.uniform(-1, 1, (16, 3)) * rng.choice([0, 0.5, 100], (16, 1))
            spheres = rng.random((16, 2, 4)) * [1, 1, 1, 0.1] * rng.choice([0, 1, 100], (16, 1, 1))
            straight = rng.random(16) < 0.3
        commands.append(controller.step(position, goals, obstacles=spheres, straight=straight))
        position = commands[-1] + rng.normal(size=(16, 4)) * rng.choice([0, 1e-3, 3], (16, 1))
    commands += list(controller.braking_path())
    assert not breaks_limits(starts, np.array(commands), limits, hz).any()
    path = np.concatenate([3 * [np.float32(starts)], commands], dtype=float)
    assert np.all(np.abs(np.diff(path, 3, axis=0)) * hz**3 <= controller.jerk_limit)
    assert np.ptp(commands, axis=0).max() > 0.01, "No arm moved, so nothing was tried."


@pytest.mark.parametrize("task", ["reach", "pose", "axis", "track", "obstacles"])
@pytest.mark.parametrize("move", ["free", "straight", "joints"])
def test_single_ticks_agree_with_onnxruntime(trained_for, task, move):
    compiled, reference = (Controller(trained_for(task), engine) for engine in ("c", "onnxruntime"))
    rng, home = np.random.default_rng(0), compiled.home
    position, joints = np.clip(
        rng.normal(home, 0.3, (2, 16, 4)), compiled.limits.lower, compiled.limits.upper
    )
    if move == "straight":  # With four joints, the tool turns evenly only within the arm's plane.
        joints[:, 0] = position[:, 0]
    pose = compiled.forward_kinematics(joints)
    for found, wanted in zip(pose, reference.forward_kinematics(joints), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)
    goal = dict(zip(("goal_position", "goal_orientation"), pose, strict=True))
    goal = {name: goal.get(name, [(0.3, 0.3, 0.3, 0.03)]) for name in compiled.goal_shapes}
    goal |= {"free": {}, "straight": {"straight": 1}, "joints": {"goal_joints": joints}}[move]
    if move == "joints":
        goal = {name: goal[name] for name in goal.keys() & {"goal_joints", "obstacles"}}

    # Both get the same pose for the joint angles, as one that differs at all wakes the search.
    reference.forward_kinematics = compiled.forward_kinematics
    layout = compiled.file.metadata["state_layout"]
    parts = np.repeat(list(layout), list(layout.values()))

    gaps, same = [], []
    for _ in range(90):
        reference.state = compiled.state
        wanted, position = reference.step(position, **goal), compiled.step(position, **goal)
        gaps.append(np.abs(position - wanted).max(axis=1))
        same.append(np.isclose(compiled.state, reference.state, atol=1e-3).mean(axis=0))
    # Rounding can tip a choice between two equally near corners, so a few ticks may differ.
    assert np.quantile(gaps, 0.99) < 1e-4
    agreement, are_corners = np.mean(same, axis=0), np.char.endswith(parts, ".planes")
    assert agreement[are_corners].mean() > 0.95
    assert not set(parts[(agreement < 0.9) & ~are_corners])
    assert np.median(compiled.signals.error) < compiled.tolerance


def test_run_takes_the_engine(trained_for, cli, monkeypatch):
    ticks, run = [], CEngine.run
    monkeypatch.setattr(CEngine, "run", lambda *given: ticks.append(1) or run(*given))
    _, output, _ = cli("run", trained_for("reach"), "--engine", "c", "--seconds", 0.5, "--json")
    assert json.loads(output) and ticks


@pytest.mark.parametrize("scale", [1, np.nan])
def test_no_weights_collide_in_a_scene(trained_for, scale, monkeypatch):
    monkeypatch.setattr(PolicyFile, "engine", lambda file, name: CEngine(file))
    hostile = with_random_weights(trained_for("scene"), np.random.default_rng(0), scale)
    score = pg_arm.evaluate(hostile, 24, as_trained=True, workers=1)
    assert (score.collided, score.broke_limits) == (0, 0)
