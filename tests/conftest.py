import fcntl
import os
import pickle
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
def train_once(tmp_path_factory):
    """Trains a run of that name, unless either of pytest's two processes has done so."""
    own = tmp_path_factory.getbasetemp()
    common = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def train(name, **settings):
        with (common / f"{name}.pickle").open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if not os.fstat(file.fileno()).st_size:
                given = pg_arm.TrainSettings(out=str(common / name / "run"), **settings)
                pickle.dump(pg_arm.train(given, quiet=True), file)
            file.seek(0)
            return pickle.load(file)

    return train


@pytest.fixture(scope="session")
def trained(train_once):
    """A run on the desk arm that has learned to reach. Tests that change it use `run_copy`."""
    return train_once("trained", robot="desk4", steps=60_000)


@pytest.fixture(scope="session")
def trained_for(train_once):
    """The desk arm's policy for a task."""

    def policy(task):
        tuning = Tuning(**QUICK_SCENE) if task == "scene" else Tuning()
        settings = {"task": task, "steps": 25_000, "workers": 1, "tuning": tuning}
        return train_once(task, robot="desk4", **settings).policy

    return policy


@pytest.fixture(scope="session")
def panda_pose(train_once):
    return train_once("panda", task="pose", steps=60_000).policy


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
