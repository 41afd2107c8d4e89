"""Training as a user runs it: what it leaves, and that nothing is lost."""

import dataclasses
import errno
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

import pg_arm
from pg_arm import TrainSettings, Tuning
from pg_arm.methods import ppo
from pg_arm.runs import runner
from pg_arm.runs.checkpoint import Checkpoint
from pg_arm.runs.folder import RunFolder, new_folder
from pg_arm.runs.log import read_metrics
from pg_arm_deploy import PgArmError
from toys import Mirror
from urdfs import arm, box_mesh, meshed, save

TOY = TrainSettings(env="Mirror-v0", steps=2000, out="run")


def weights(run):
    return torch.load(Path(run, "checkpoint.pt"), weights_only=True)["learner"]["actor"]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.name != ".lock"}


def test_a_run_learns_to_reach_and_leaves_its_files(trained):
    assert set(contents(trained.folder)) == {
        "settings.toml", "arm.json", "metrics.csv", "learning_curve.png",
        "checkpoint.pt", "policy.onnx",
    }  # fmt: skip
    rows = read_metrics(trained.folder / "metrics.csv")
    assert (
        rows[-1]["steps"] == trained.steps
        and {"kl", "clip_fraction", "explained_variance"} <= rows[-1].keys()
    )
    score = pg_arm.evaluate(trained.folder, 100)
    assert score.success >= 0.9 and score.broke_limits == 0 and score.error_mm["p50"] < 0.1
    assert score.success_interval[0] < score.success <= score.success_interval[1]


def test_untrained_weights_fail_and_a_run_outlives_its_description(tmp_path, cli):
    save(tmp_path / "maker/part.stl", box_mesh())
    urdf = save(tmp_path / "maker/arm.urdf", meshed("part.stl"))
    pg_arm.train(TrainSettings(robot=urdf, steps=0, out="first", workers=1), quiet=True)
    assert pg_arm.evaluate("first", 40).success == 0
    assert cli("eval", "first", "--episodes", 1, "--robot", urdf)[0] == 0
    save(urdf, arm().replace("0 0 0.2", "0 0 0.21"))
    status, _, errors = cli("eval", "first", "--robot", urdf)
    assert status == 1 and "another arm: joint 'waist' differs" in errors

    shutil.rmtree(tmp_path / "maker")
    Path("first").rename("moved")
    Path("moved/policy.onnx").rename("alone.onnx")
    assert cli("train", "--out", "moved", "--resume")[0] == 0
    assert cli("play", "moved", "--video", "a.gif", "--seconds", 0.1)[0] == 0
    assert cli("eval", "alone.onnx", "--episodes", 1)[0] == 0


def test_ctrl_c_and_kill_change_nothing_in_the_weights():
    script = (  # A shell's background job would inherit a SIGINT that is ignored.
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "import pg_arm.runs.runner as r; r.CHECKPOINT_SECONDS = 0.1; import pg_arm.__main__"
    )
    command = [sys.executable, "-c", script, "train", "--robot", "desk4", "--steps", "36000"]
    command += ["--tuning.model-share", "0.2"]  # One break on the model, and one in PyBullet.
    run = Path("runs/desk4-ppo-1")
    for extra, steps, number in [
        ([], 2_000, signal.SIGINT),
        (["--resume"], 12_000, signal.SIGKILL),
    ]:
        with subprocess.Popen(command + extra, stderr=subprocess.PIPE, text=True) as process:
            while (
                not (rows := (run / "metrics.csv").exists() and read_metrics(run / "metrics.csv"))
                or rows[-1]["steps"] < steps
            ):
                assert process.poll() is None
                time.sleep(0.05)
            process.send_signal(number)
            errors = process.communicate()[1]  # This waits for the simulation workers too.
        assert "Traceback" not in errors
        assert process.returncode == (130 if number == signal.SIGINT else -9)
    assert Checkpoint(run / "checkpoint.pt").progress["ranks"]["0"]["collector"]["steps"] < 36_000
    settings = TrainSettings(robot="desk4", steps=36_000, tuning=Tuning(model_share=0.2))
    resumed = pg_arm.train(dataclasses.replace(settings, workers=1), resume=True, quiet=True)
    unbroken = pg_arm.train(settings, quiet=True)
    assert resumed.folder == run != unbroken.folder
    assert all(map(torch.equal, weights(run).values(), weights(unbroken.folder).values()))


def test_a_run_is_never_overwritten(run_copy, cli):
    before = contents(run_copy)
    for extra, cause in [([], "is in use"), (["--resume", "--seed", 1], "seed is 0, not 1")]:
        status, _, errors = cli("train", "--robot", "desk4", "--out", run_copy, *extra)
        assert status == 1 and cause in errors
    with RunFolder(run_copy).locked():
        assert "Another process is training" in cli("train", "--out", run_copy, "--resume")[2]
    assert contents(run_copy) == before
    Path("runs/panda-ppo-9").mkdir(parents=True)
    assert new_folder(TrainSettings()).path == Path("runs/panda-ppo-10")


def test_resuming_by_name_passes_over_runs_with_other_settings(monkeypatch):
    monkeypatch.setattr("pg_arm.training.export", lambda *_, **__: None)
    plain = TrainSettings(env="Mirror-v0", steps=0)
    tuned = dataclasses.replace(plain, tuning=Tuning(epochs=1))
    folders = [pg_arm.train(each, resume=True, quiet=True).folder for each in (tuned, plain, tuned)]
    assert [folder.name[-1] for folder in folders] == ["1", "2", "1"]


def test_a_run_with_the_default_steps_is_told_from_one_that_names_others(monkeypatch):
    monkeypatch.setattr("pg_arm.training._finish", lambda *_: None)
    monkeypatch.setattr(ppo, "ARM_DEFAULTS", dataclasses.replace(ppo.ARM_DEFAULTS, steps=30))
    plain = TrainSettings(robot="desk4", workers=1, tuning=Tuning(envs=2))
    asked = [plain, dataclasses.replace(plain, steps=50), plain]
    runs = [RunFolder(pg_arm.train(each, resume=True, quiet=True).folder) for each in asked]
    assert [run.stored_settings().steps for run in runs] == [30, 50, 30]
    assert runs[0] == runs[2] != runs[1]


class Trap:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("damage", ["missing", "truncated", "flipped", "pickled", "newer"])
def test_a_bad_checkpoint_is_refused_and_left_alone(run_copy, cli, damage):
    path = run_copy / "checkpoint.pt"
    data = path.read_bytes()
    if damage == "missing":
        path.unlink()
    elif damage == "pickled":
        torch.save({"format_version": 1, "progress": Trap()}, path, pickle_module=pickle)
    elif damage == "newer":
        torch.save(torch.load(path) | {"format_version": 3}, path)
    else:
        path.write_bytes(
            data[:150_000] + (b"" if damage == "truncated" else b"flip" + data[150_004:])
        )
    before = contents(run_copy)
    cause = {"missing": "is missing", "newer": "format version 3"}.get(damage, "truncated, damaged")
    for command in (["export", run_copy], ["train", "--out", run_copy, "--resume"]):
        status, _, errors = cli(*command)
        assert status == 1 and cause in errors
    assert contents(run_copy) == before and not Path("ran").exists()


def test_a_nan_stops_training_and_the_last_good_checkpoint_stays(monkeypatch):
    monkeypatch.setattr(runner, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(PgArmError, match=r"at step 1,\d+: the environment's reward is NaN"):
        pg_arm.train(TOY, make_env=lambda: Mirror(nan_after=100), quiet=True)
    assert (
        Checkpoint(Path("run/checkpoint.pt")).progress["ranks"]["0"]["collector"]["steps"] == 1024
    )
    with pytest.raises(PgArmError, match=r"Training stopped.*(loss|action)"):
        pg_arm.train(
            dataclasses.replace(TOY, out="wild", tuning=Tuning(learning_rate=1e30)), quiet=True
        )
    assert all(
        tensor.isfinite().all() for run in ("run", "wild") for tensor in weights(run).values()
    )


def test_a_failed_export_costs_no_training(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("pg_arm.exporting.check.CHECK_TOLERANCE", -1)
        with pytest.raises(
            PgArmError,
            match=r"(?s)complete and saved.*differs from the trained policy.*pg-arm export run",
        ):
            pg_arm.train(dataclasses.replace(TOY, tensorboard=True), quiet=True)
    assert not list(Path("run").glob("*.onnx"))
    assert b"critic_loss" in next(Path("run/tensorboard").iterdir()).read_bytes()
    assert pg_arm.export("run", "saved.onnx").exists()


def test_a_full_disk_or_an_unwritable_folder_loses_nothing(run_copy, cli, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(run_copy)
    monkeypatch.setattr(os, "fsync", full)
    status, _, errors = cli("train", "--out", run_copy, "--resume")
    assert status == 1 and "checkpoint.pt: No space left on device" in errors
    assert contents(run_copy) == before
    status, _, errors = cli("train", "--env", "Mirror-v0", "--out", run_copy / "arm.json/run")
    assert status == 1 and "Cannot write" in errors


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ("[cell.speed_limits]", "[cell.speed_limits]\nwaist = 0.1", "cell.speed_limits.waist"),
        ("payload = 0.0", "payload = 0.2", "cell.payload"),
        ("guard = true", "guard = false", "sim.guard"),
    ],
)
def test_an_edit_that_the_run_was_not_trained_for_is_refused(run_copy, cli, old, new, edited):
    settings = run_copy / "settings.toml"
    settings.write_text(settings.read_text().replace(old, new))
    before = contents(run_copy)
    for command in (["export", run_copy], ["train", "--out", run_copy, "--resume"]):
        status, _, errors = cli(*command)
        assert status == 1 and f"edited after the run began: {edited}." in errors
    assert contents(run_copy) == before


def test_more_steps_written_into_a_run_are_trained():
    run = RunFolder(pg_arm.train(TOY, quiet=True).folder)
    run.settings.write_text(run.settings.read_text().replace("steps = 2000", "steps = 3000"))
    assert pg_arm.train(dataclasses.replace(TOY, steps=None), resume=True).steps == 3072


def test_export_replaces_another_policy_only_when_told_to(cli):
    for seed in range(2):
        pg_arm.train(dataclasses.replace(TOY, steps=0, seed=seed, out=str(seed)), quiet=True)
    first = Path("0/policy.onnx").read_bytes()
    assert [cli("export", 0, "--out", "kept.onnx")[0] for _ in range(2)] == [0, 0]
    for out in ("kept.onnx", "0/policy.onnx"):
        status, _, errors = cli("export", 1, "--out", out)
        assert status == 1 and "--overwrite" in errors and Path(out).read_bytes() == first
    assert cli("export", 1, "--out", "kept.onnx", "--overwrite")[0] == 0
    assert Path("kept.onnx").read_bytes() == Path("1/policy.onnx").read_bytes() != first


def test_two_trainings_that_start_together_get_a_folder_each():
    """The second starts after the first has chosen its folder, and before that writes anything."""
    settings, second = TrainSettings(env="Mirror-v0", steps=0, tuning=Tuning(envs=1)), []

    def make_env():
        second.append(pg_arm.train(settings, quiet=True))
        return Mirror()

    first = pg_arm.train(settings, make_env=make_env, quiet=True)
    assert [run.folder.name for run in (first, *second)] == ["Mirror-v0-ppo-1", "Mirror-v0-ppo-2"]
