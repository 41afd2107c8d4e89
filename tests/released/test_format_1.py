"""What version 0.1.0 stored still opens, runs, exports and resumes."""

import dataclasses
import json
import re
import shutil
from pathlib import Path

import pytest
import torch

import pg_arm
from pg_arm import TrainSettings, Tuning
from pg_arm.runs import format_1
from pg_arm.runs.checkpoint import Checkpoint
from pg_arm.runs.folder import RunFolder
from pg_arm.runs.log import read_metrics
from pg_arm_deploy import PgArmError, PolicyFile

V1 = Path(__file__).with_name("v1")


def copy(name, to="run"):
    return Path(shutil.copytree(V1 / name, to))


def test_a_finished_run_reaches_goals_as_it_was_stored_and_as_it_exports_today():
    run = copy("finished")
    for policy in (run, pg_arm.export(run, "today.onnx")):
        score = pg_arm.evaluate(policy, 32, workers=1)
        assert score.success >= 0.85 and score.broke_limits == 0
    assert PolicyFile("today.onnx").metadata["steps"] == 151_552


@pytest.mark.parametrize(
    ("name", "stopped_at", "ends_at"),
    [("interrupted", 3072, 6144), ("interrupted-replay", 400, 800)],
)
def test_an_interrupted_run_goes_on_from_its_weights_steps_and_log(name, stopped_at, ends_at):
    run = RunFolder(copy(name))
    # So slowly that the weights at the end are still those that were stored.
    run.settings.write_text(
        re.sub("learning_rate = .*", "learning_rate = 1e-6", run.settings.read_text())
    )
    rows, before = read_metrics(run.metrics), torch.load(run.checkpoint)["learner"]
    settings = dataclasses.replace(run.stored_settings(), out="run")
    assert pg_arm.train(settings, resume=True, quiet=True).steps == ends_at
    assert rows[-1]["steps"] == stopped_at and read_metrics(run.metrics)[: len(rows)] == rows
    after = torch.load(run.checkpoint)
    assert after["format_version"] == 2 and Checkpoint(run.checkpoint).spaces.parts
    actor = after["learner"]["actor"]
    last_layer = [name for name in actor if name.endswith("weight")][-1]
    assert 0 < (actor[last_layer] - before["actor"][last_layer]).abs().max() < 1e-3
    steps = after["learner"]["actor_optimiser"]["steps"] - before["actor_descent"]["steps"]
    assert set(steps.tolist()) == {24 if name == "interrupted" else 300}
    assert PolicyFile(run.policy).metadata["steps"] == ends_at


def test_a_stored_policy_drives_the_loop(cli):
    goal = ["--goal", -0.25, -0.1, 0.2]
    status, output, _ = cli("run", V1 / "finished", *goal, "--seconds", 3, "--json")
    assert status == 0 and json.loads(output)["final_error_mm"] < 1


def test_the_first_command_resumes_a_run_though_a_default_has_changed_since(monkeypatch):
    monkeypatch.setattr("pg_arm.training._finish", lambda *_: None)
    monkeypatch.setitem(format_1.SIM_DEFAULTS, "weights.success", 2.5)
    run = RunFolder(copy("interrupted", "runs/desk4-ppo-1"))
    run.settings.write_text(run.settings.read_text().replace("success = 3.0", "success = 2.5"))
    tuning = Tuning(envs=8, hidden=(16,), rollout=32)
    first = TrainSettings(robot="desk4", task="axis", steps=6000, workers=1, tuning=tuning)
    assert pg_arm.train(first, resume=True, quiet=True).folder == run.path
    sim = run.stored_settings().sim
    assert (sim.action_mode, sim.weights.success) == ("scaled", 2.5)
    other = dataclasses.replace(first, sim=dataclasses.replace(first.sim, action_mode="step"))
    assert run.differences(other) == ["sim.action_mode is scaled, not step"]


def test_a_comparison_resumes_and_takes_another_seed_with_its_own_settings(cli):
    folder = copy("comparison", "comparison")
    command = ["compare", "--robot", "desk4", "--steps", 2000, "--resume", "--workers", 1]
    status, output, _ = cli(*command, "--algos", "ppo", "a2c", "--seeds", 1)
    assert status == 0 and (V1 / "comparison/table.md").read_text() in output
    status, output, _ = cli(*command, "--algos", "a2c", "--seeds", 2)
    assert status == 0 and "| a2c | 2 | 2,000 |" in output
    old, new = (RunFolder(folder / f"a2c-{seed}").stored_settings() for seed in range(2))
    assert new == dataclasses.replace(old, seed=1)


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ("[cell.speed_limits]", "[cell.speed_limits]\nwaist = 0.1", "speed_limits"),
        ("[cell.joint_limits]", "[cell.joint_limits]\nwaist = [-1, 1]", "joint_limits"),
        ("boxes = []", "boxes = [{lower = [0.3, 0, 0], upper = [0.4, 0.1, 0.1]}]", "boxes"),
        ('table_height = "auto"', "table_height = 0.02", "table_height"),
    ],
)
def test_a_limit_or_box_that_was_added_afterwards_is_refused(old, new, edited):
    run = RunFolder(copy("finished"))
    run.settings.write_text(run.settings.read_text().replace(old, new))
    with pytest.raises(PgArmError, match=rf"edited after the run began: cell.{edited}\."):
        pg_arm.export(run.path)
