"""The exported file: its interface, and its promise for any weights and any goals."""

import json
import sys

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import numpy_helper

import pg_arm
from pg_arm.evaluation.episodes import breaks_limits
from pg_arm_deploy import Controller, PgArmError, PolicyFile
from pg_arm_envs.env.batch import BatchEnv
from pg_arm_envs.settings import EnvSettings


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
        "format_version": 1,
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


def with_random_weights(policy, rng, scale):
    model = onnx.load(policy)
    weights = [tensor for tensor in model.graph.initializer if tensor.name.startswith("actor.")]
    assert len(weights) == 6
    for tensor in weights:
        values = np.float32(rng.normal(size=tensor.dims) * rng.choice([scale, 1]))
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    onnx.save(model, "hostile.onnx")
    return "hostile.onnx"


@pytest.mark.parametrize(("seed", "scale"), [(0, 0.05), (1, 1), (2, 1e30), (3, np.nan)])
def test_no_weights_collide(trained_for, seed, scale):
    hostile = with_random_weights(trained_for("obstacles"), np.random.default_rng(seed), scale)
    score = pg_arm.evaluate(hostile, 32, seed=seed, as_trained=True, workers=1)
    assert (score.collided, score.broke_limits, score.success) == (0, 0, 0)


@settings(max_examples=15)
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
        commands.append(controller.step(position, goals))
        position = commands[-1] + rng.normal(size=(16, 4)) * rng.choice([0, 1e-3, 3], (16, 1))
    assert not breaks_limits(starts, np.array(commands), limits, 30).any()


def test_the_file_commands_what_the_training_environment_does(trained, desk):
    """The same actor, once through the environment's NumPy law and once inside the file."""
    model = onnx.load(trained.policy)
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    episodes, controller = BatchEnv(desk, "reach", EnvSettings(), 8), Controller(trained.policy)
    values = episodes.reset(np.arange(8), rng := np.random.default_rng(0))
    for _ in range(25):
        target = controller.step(episodes.plant.reading, **episodes.goal)
        for layer in range(3):
            name = f"actor.actor.mean.layers.{layer}"
            values = values @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]
            values = values / (1 + np.exp(-values)) if layer < 2 else values
        *memory, watch = episodes.law.act(values, episodes._observed)
        values = episodes.step(values, rng).observation
        # Rounding can tip the guard's choice between two corners, so a few arms may differ.
        assert np.median(np.abs(episodes.command - target).max(axis=1)) < 1e-5
        carried = np.hstack([*memory, *watch])
        kept = controller.state[:, -carried.shape[1] :]
        assert np.isclose(kept, carried, atol=1e-3).mean() > 0.9
        kept[:] = carried  # So that such differences do not add up.
    episodes.close()


def with_metadata(source, path, text):
    model = onnx.load(source)
    onnx.helper.set_model_props(model, {"pg_arm": text} if text else {})
    onnx.save(model, path)
    return path


def test_files_that_cannot_be_used_are_refused(trained, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(trained.policy.read_bytes()[:50_000])
    newer = json.dumps(PolicyFile(trained.policy).metadata | {"format_version": 2})
    for path, cause in [
        (tmp_path / "gone.onnx", "is missing"),
        (tmp_path / "cut.onnx", "truncated"),
        (with_metadata(trained.policy, tmp_path / "a.onnx", None), "not one of pg_arm's"),
        (with_metadata(trained.policy, tmp_path / "b.onnx", newer), "version 2.*Upgrade"),
        (
            with_metadata(trained.policy, tmp_path / "c.onnx", '{"format_version": 1}'),
            "damaged metadata",
        ),
    ]:
        with pytest.raises(PgArmError, match=cause):
            Controller(path)
