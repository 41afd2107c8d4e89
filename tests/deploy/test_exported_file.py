"""The exported file: its interface, and its promise for any weights and any goals."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pg_arm
from hostile_weights import with_random_weights
from pg_arm.evaluation.episodes import breaks_limits
from pg_arm_deploy import Controller, PgArmError, PolicyFile
from pg_arm_envs.control.law import ControlLaw


def test_the_tensors_and_the_metadata(trained, desk):
    file = PolicyFile(trained.folder)
    tensors = [*file.session.get_inputs(), *file.session.get_outputs()]
    assert {tensor.type for tensor in tensors} == {"tensor(float)"}
    assert all(isinstance(tensor.shape[0], str) for tensor in tensors)
    state = tensors[2].shape[1]
    assert [(tensor.name, tensor.shape[1]) for tensor in tensors] == [
        ("joint_position", 4), ("goal_position", 3), ("state", state),
        ("joint_target", 4), ("next_state", state),
    ]  # fmt: skip
    expected = {
        "format_version": 2,
        "jerk_limit": [225] * 4,
        "task": "reach",
        "joint_names": ["waist", "shoulder", "elbow", "wrist"],
        "tool_link": "tool",
        "guard": True,
        "control_hz": 30,
        "home": desk.home.tolist(),
        "lower": [-3, -1.9, -2.5, -2],
        "upper": [3, 1.9, 2.5, 2],
        "velocity_limit": [3] * 4,
        "acceleration_limit": [15] * 4,
        "effort_limit": [6, 8, 5, 2],
    }
    assert {key: file.metadata[key] for key in expected} == expected
    assert file.metadata["disturbances"]["delay_ms"] == [0, 100]
    assert file.metadata["disturbances"]["payload"] == [0, desk.spare_payload]


def test_the_file_holds_no_local_path(trained):
    content = trained.policy.read_bytes()
    for path in (trained.folder.parent, sys.prefix, pg_arm.__path__[0], ".py"):
        assert str(path).encode() not in content


@pytest.mark.parametrize("task", ["obstacles", "scene"])
@pytest.mark.parametrize(("seed", "scale"), [(0, 0.05), (1, 1), (2, 1e30), (3, np.nan)])
def test_no_weights_collide(trained_for, task, seed, scale):
    hostile = with_random_weights(trained_for(task), np.random.default_rng(seed), scale)
    episodes = 8 if task == "scene" else 24
    score = pg_arm.evaluate(hostile, episodes, seed=seed, as_trained=True, workers=1)
    assert (score.collided, score.broke_limits, score.success) == (0, 0, 0)


@settings(max_examples=10)
@given(st.integers(0, 2**32 - 1), st.sampled_from([1e-2, 1, 100, 1e30, np.inf, np.nan]))
def test_no_weights_and_no_goals_break_a_limit(trained, desk, seed, scale):
    rng = np.random.default_rng(seed)
    controller, limits = Controller(with_random_weights(trained.policy, rng, scale)), desk.limits
    starts = np.vstack(
        [limits.lower, limits.upper, rng.uniform(limits.lower, limits.upper, (14, 4))]
    )
    position, commands = starts, []
    for tick in range(150):
        if tick % 30 == 0 or seed % 2:
            goals = rng.uniform(-1, 1, (16, 3)) * rng.choice([0, 0.5, 100], (16, 1))
            straight = rng.random(16) < 0.3
        commands.append(controller.step(position, goals, straight=straight))
        position = commands[-1] + rng.normal(size=(16, 4)) * rng.choice([0, 1e-3, 3], (16, 1))
    commands += list(controller.braking_path())
    assert np.array_equal(commands[-1], commands[-2])
    assert not breaks_limits(starts, np.array(commands), limits, 30, controller.jerk_limit).any()


@pytest.mark.parametrize("wrong", ["one tick in fifty", "every tick, slightly"])
def test_the_export_check_refuses_a_file_that_differs_from_the_law(run_copy, monkeypatch, wrong):
    """Every export is held against NumPy tick by tick, so each task's fixture has passed that."""
    tick = ControlLaw.tick

    def miswired(law, actor, reading, inputs, state):
        after = tick(law, actor, reading, inputs, state)
        if isinstance(reading, np.ndarray):
            return after
        rare = (after.guidance.ik.iteration == 3) & (reading[:, :1] > 0)
        fault = 0.01 * rare if wrong == "one tick in fifty" else 3e-4
        return after._replace(signals=after.signals._replace(error=after.signals.error + fault))

    monkeypatch.setattr(ControlLaw, "tick", miswired)
    with pytest.raises(PgArmError, match="differs from the trained policy"):
        pg_arm.export(run_copy, "wrong.onnx")
    assert not Path("wrong.onnx").exists()


def test_a_loop_that_knows_no_optional_input_gets_the_same_commands(trained):
    controller = Controller(trained.policy)
    session = onnxruntime.InferenceSession(trained.policy)
    state = np.zeros((2, session.get_inputs()[-1].shape[1]), np.float32)
    position, goals = (
        np.float32(2 * [controller.home]),
        np.float32([[0.2, 0.1, 0.2], [0, 0.3, 0.3]]),
    )
    for _ in range(40):
        expected = controller.step(position, goals, straight=False, tool_speed=0)
        feed = {"joint_position": position, "goal_position": goals, "state": state}
        position, state = session.run(["joint_target", "next_state"], feed)
        assert np.array_equal(position, expected)
    assert state[:, 1].max() < 1e-3


def with_metadata(source, path, text):
    model = onnx.load(source)
    onnx.helper.set_model_props(model, {"pg_arm": text} if text else {})
    onnx.save(model, path)
    return path


def test_files_that_cannot_be_used_are_refused(trained, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(trained.policy.read_bytes()[:50_000])
    newer = json.dumps(PolicyFile(trained.policy).metadata | {"format_version": 3})
    for path, cause in [
        (tmp_path / "gone.onnx", "is missing"),
        (tmp_path / "cut.onnx", "truncated"),
        (with_metadata(trained.policy, tmp_path / "a.onnx", None), "not one of pg_arm's"),
        (with_metadata(trained.policy, tmp_path / "b.onnx", newer), "version 3.*Upgrade"),
        (
            with_metadata(trained.policy, tmp_path / "c.onnx", '{"format_version": 1}'),
            "damaged metadata",
        ),
    ]:
        with pytest.raises(PgArmError, match=cause):
            Controller(path)
