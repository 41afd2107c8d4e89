import functools
import os
import shutil
import sys

import pytest
from hypothesis import settings

import pg_arm
from pg_arm.cli.main import main
from pg_arm.settings import Tuning
from pg_arm_envs.build.load import load_arm

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# Enough to follow the way that the law finds, and to slide past what is beside it.
QUICK_SCENE = {"envs": 128, "rollout": 4, "batch": 256, "hidden": (64,), "learning_rate": 5e-3}
QUICK_SCENE |= {"gae_lambda": 0.5, "coarse_share": 1, "model_share": 1, "failure_share": 0}
os.environ.setdefault("PG_ARM_ENV_ENGINE", "numpy")  # Compiling would outlast these short runs.


@pytest.fixture(scope="session", autouse=True)
def _children_import_this_checkout():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
        yield


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def desk():
    return load_arm("desk4")


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A run on the desk arm that has learned to reach. Tests that change it use `run_copy`."""
    out = tmp_path_factory.mktemp("trained") / "run"
    return pg_arm.train(pg_arm.TrainSettings(robot="desk4", steps=60_000, out=str(out)), quiet=True)


@pytest.fixture(scope="session")
def trained_for(tmp_path_factory):
    """The desk arm's policy for a task."""

    @functools.cache
    def policy(task):
        out = str(tmp_path_factory.mktemp(task) / "run")
        tuning = Tuning(**QUICK_SCENE) if task == "scene" else Tuning()
        settings = pg_arm.TrainSettings(
            robot="desk4", task=task, steps=25_000, out=out, workers=1, tuning=tuning
        )
        return pg_arm.train(settings, quiet=True).policy

    return policy


@pytest.fixture
def run_copy(trained, tmp_path):
    return shutil.copytree(trained.folder, tmp_path / "copy")


@pytest.fixture
def cli(capfd):
    """Runs the command line; gives its status, output and errors."""

    def call(*arguments):
        capfd.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
        return status, *capfd.readouterr()

    return call
