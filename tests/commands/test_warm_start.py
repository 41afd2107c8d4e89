"""`--init`: a new run from another's weights."""

import dataclasses
import shutil
from pathlib import Path

import pytest
import torch

import pg_arm
from pg_arm import TrainSettings, Tuning
from pg_arm.learning.method import choose_method
from pg_arm.runs.checkpoint import Checkpoint
from pg_arm.runs.folder import RunFolder
from pg_arm_deploy import PgArmError
from toys import Mirror

RELEASED = Path(__file__).parents[1] / "released/v1/finished"


def learner(run):
    return torch.load(Path(run, "checkpoint.pt"))["learner"]


def test_a_short_run_with_more_payload_keeps_its_skill_and_then_needs_no_source(cli, monkeypatch):
    monkeypatch.setattr("pg_arm.cli.train.SCORED_EPISODES", 1)
    shutil.copytree(RELEASED, "source")
    command = ["train", "--init", "source", "--cell.payload", 0.05, "--steps", 4000, "--workers", 1]
    assert cli(*command, "--out", "warm")[0] == 0
    stored = RunFolder.at("warm").stored_settings()
    assert (stored.robot, stored.sim.action_mode, stored.tuning.hidden) == (
        "desk4",
        "scaled",
        (48, 48),
    )
    assert stored.cell.payload == 0.05 and pg_arm.evaluate("warm", 32, workers=1).success >= 0.85

    shutil.rmtree("source")
    assert cli("train", "--out", "warm", "--resume")[0] == 0
    assert cli(*command, "--out", "warm", "--resume")[0] == 0
    for name in ("checkpoint.pt", "metrics.csv"):
        Path("warm", name).unlink()
    assert "Name its source again" in cli("train", "--out", "warm", "--resume")[2]


def test_parts_of_another_tasks_observation_are_matched_by_name(monkeypatch):
    monkeypatch.setattr("pg_arm.training._finish", lambda *_: None)
    source = RunFolder(RELEASED).stored_settings()
    changes = {
        "task": "axis",
        "steps": 0,
        "init": RELEASED,
        "out": "axis",
        "tuning": Tuning(envs=2),
    }
    pg_arm.train(dataclasses.replace(source, **changes), quiet=True)

    def first_layer(run):
        parts = Checkpoint(Path(run, "checkpoint.pt")).spaces.parts
        weight = learner(run)["actor"]["mean.layers.0.weight"]
        return dict(zip(parts, weight.split(list(parts.values()), dim=1), strict=True))

    old, new = first_layer(RELEASED), first_layer("axis")
    assert torch.equal(new["swing_sine"], old["swing_sine"]) and old["swing_sine"].all()
    assert not new["goal"].any() and not new["way"].any()


def test_another_envs_statistics_carry_over_and_its_steps_do_not():
    first = pg_arm.train(TrainSettings(env="Mirror-v0", steps=1000), quiet=True).folder
    settings = TrainSettings(env="Mirror-v0", steps=0, init=first)
    second = pg_arm.train(settings, resume=True, quiet=True).folder
    old, new = (Checkpoint(run / "checkpoint.pt").progress["ranks"]["0"] for run in (first, second))
    assert new["collector"]["steps"] == 0
    assert new["collector"]["return_stats"] == old["collector"]["return_stats"]
    assert all(map(torch.equal, *(learner(run)["critic"].values() for run in (first, second))))
    with pytest.raises(PgArmError, match="other observations or actions"):
        pg_arm.train(settings, make_env=lambda: Mirror(discrete=True), quiet=True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--robot", "panda"], "do not fit this arm"),
        (["--sim.action-mode", "step"], "action_mode is 'step'; it must be 'scaled'"),
        (["--algo", "sac"], "algo is 'sac'; it must be 'ppo'"),
        (["--tuning.hidden", 8], "it must be (48, 48)"),
    ],
)
def test_what_the_weights_do_not_fit_is_refused(cli, flags, cause):
    status, _, errors = cli("train", "--init", RELEASED, *flags)
    assert status == 1 and cause in errors and not list(Path().iterdir())


def test_a_warm_start_is_like_the_end_of_a_standard_run():
    cold = choose_method(TrainSettings()).settings
    short, half, whole = (
        choose_method(TrainSettings(init="any", steps=cold.steps // n)).settings for n in (20, 2, 1)
    )
    assert (short.model_share, short.coarse_share, whole) == (0, 0, cold)
    assert half.learning_rate == pytest.approx(cold.learning_rate / 2)
    assert 1 - half.model_share == pytest.approx(2 * (1 - cold.model_share))
