"""The user's own tasks, methods, reward terms and environments, and who may name them."""

import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import pytest

import pg_arm
from pg_arm import TrainSettings
from pg_arm.config import settings_toml
from pg_arm.runs.folder import RunFolder, settled_settings
from pg_arm_deploy import PgArmError, PolicyFile
from pg_arm_envs.settings import EnvSettings

CLASSES = """
import pg_arm
from pg_arm.methods import a2c
from pg_arm_envs.tasks.reach import Reach

print("imported", flush=True)

class Loose(Reach):
    tolerance = 0.005

class Mine(a2c.Learner):
    ARM_DEFAULTS = a2c.ARM_DEFAULTS
"""
SCRIPT = """
tuning = pg_arm.Tuning(envs=256, hidden=(8,))
settings = pg_arm.TrainSettings(robot="desk4", task=Loose, algo=Mine, steps=1, tuning=tuning)
pg_arm.train(settings, quiet=True)
print(pg_arm.compare([Mine], 1, settings=settings, quiet=True).table)
"""


@pytest.fixture(autouse=True)
def _forget_the_users_modules(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in ("mine", "hook"):
        sys.modules.pop(name, None)


def test_a_scripts_own_classes_reach_the_workers_and_the_script_runs_once(cli):
    Path("script.py").write_text(CLASSES + SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout.count("imported")) == (0, "", 1)
    assert "| within 5 mm |" in done.stdout and "| Mine | 1 | 1,024 |" in done.stdout

    Path("mine.py").write_text(CLASSES)
    named = ["--task", "mine:Loose", "--algo", "mine:Mine"]
    assert cli("export", "runs/desk4-Mine-1", "--out", "again.onnx", *named)[0] == 0
    assert PolicyFile("again.onnx").metadata["tolerance"] == 0.005


def test_a_run_of_the_users_classes_needs_them_named_again(cli, monkeypatch):
    monkeypatch.setattr("pg_arm.cli.train.SCORED_EPISODES", 1)
    Path("mine.py").write_text(CLASSES)
    Path("a.toml").write_text('task = "mine:Loose"\nrobot = "desk4"\nsteps = 0\nworkers = 1')
    status, output, _ = cli("train", "--config", "a.toml", "--algo", "mine:Mine", "--out", "run")
    assert status == 0 and "Within 5 mm" in output and "play run --task mine:Loose" in output

    del sys.modules["mine"]
    resume, task = ["train", "--out", "run", "--resume"], ["--task", "mine:Loose"]
    for command, hint in [
        (resume, "--task mine:Loose"),
        (["train", "--init", "run"], "--task mine:Loose"),
        (["export", "run"], "--task mine:Loose"),
        (["eval", "run"], "name it with --task"),
        ([*resume, "--task", "mine:Other"], "--task mine:Loose"),
        ([*resume, *task], "--algo mine:Mine"),
        (["export", "run", *task], "--algo mine:Mine"),
    ]:
        status, _, errors = cli(*command)
        assert status == 1 and hint in errors and "mine" not in sys.modules
    assert cli(*resume, *task, "--algo", "mine:Mine")[0] == 0
    status, output, _ = cli("eval", "run", *task, "--episodes", 2, "--json", "--workers", 1)
    assert status == 0 and json.loads(output.removeprefix("imported"))["episodes"] == 2


def test_a_stored_env_imports_nothing_unless_the_user_names_it(cli):
    Path("hook.py").write_text("import toys")
    assert cli("train", "--env", "hook:Mirror-v0", "--steps", 0, "--out", "run")[0] == 0
    del sys.modules["hook"]
    status, _, errors = cli("train", "--out", "run", "--resume")
    assert status == 1 and "--env hook:Mirror-v0" in errors
    assert cli("export", "run")[0] == 0 and "hook" not in sys.modules
    assert cli("train", "--out", "run", "--resume", "--env", "hook:Mirror-v0")[0] == 0


class Gentle:
    pass


def test_a_reward_term_is_stored_by_name_and_resumed_only_as_the_user_gives_it():
    def with_term(term, weight=0.5):
        return TrainSettings(sim=EnvSettings(extra_rewards={term: weight}))

    run, term = RunFolder(Path()), Gentle()
    run.settings.write_bytes(settings_toml(with_term(term)))
    assert run.stored_settings() == with_term(f"{__name__}:Gentle")
    assert settled_settings(with_term(term), run, resume=True).sim.extra_rewards == {term: 0.5}
    with pytest.raises(PgArmError, match=r"--sim.extra-rewards \S+:Gentle 0.5"):
        settled_settings(TrainSettings(), run, resume=True)
    with pytest.raises(PgArmError, match=r"Gentle is 0.5, not 2"):
        settled_settings(with_term(Gentle, 2), run, resume=True)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"algo": "nowhere:Thing"}, "Cannot load the extension nowhere:Thing"),
        ({"algo": Gentle}, "Gentle needs ARM_DEFAULTS"),
        ({"task": Gentle}, "is no task"),
    ],
)
def test_a_class_that_does_not_serve_is_refused(changes, cause):
    with pytest.raises(PgArmError, match=cause):
        pg_arm.train(dataclasses.replace(TrainSettings(robot="desk4"), **changes))
    assert not list(Path().iterdir())
