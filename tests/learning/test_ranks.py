"""Training on two ranks, as torchrun starts them."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch

from pg_arm import TrainSettings, Tuning
from pg_arm.learning import distributed
from pg_arm.learning.collector import Collector, Transitions
from pg_arm.learning.method import Iteration, choose_method
from pg_arm.runs.log import read_metrics
from pg_arm.vec_env.protocol import Spaces
from pg_arm_envs.env.step_result import StepResult

TRAIN = (
    "import pg_arm.runs.runner as r, pg_arm.training as t, pg_arm; r.CHECKPOINT_SECONDS = 0.2;"
    "t._finish = lambda *_: None; import sys; from pg_arm.cli.main import main;"
    "pg_arm.evaluate = lambda *_, **__: sys.exit(0); sys.exit(main())"
)


@contextlib.contextmanager
def two_ranks(*arguments, interface=None):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    meeting = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    meeting["GLOO_SOCKET_IFNAME"] = interface or socket.if_indextoname(1)
    processes = [
        subprocess.Popen(
            [sys.executable, *arguments],
            env=os.environ | meeting | {"RANK": str(rank)},
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.communicate()


class Recorded:
    """This rank's share of eight environments, which play the same data back whatever is done."""

    spaces, ticks_per_step = Spaces(3, 2, discrete=False), 1

    def __init__(self):
        data = np.random.default_rng(0).normal(1, 2, (8, 5, 9)).astype(np.float32)
        self._data = np.split(data, distributed.count())[distributed.rank()].swapaxes(0, 1)
        self.count, self._time = self._data.shape[1], 0

    def restart(self, rng):
        return self._data[0, :, :3]

    def advance(self, action, rng):
        self._time += 1
        now, going = self._data[self._time], np.zeros(self.count, bool)
        return StepResult(now[:, :3], now[:, 3], going, going, {}), now[:, :3]

    def rollout(self, *_):
        data = torch.tensor(self._data)
        ended = data[..., 8] > 3
        next_observation = torch.where(ended[..., None], data[..., 5:8], data[..., :3].roll(-1, 0))
        return Transitions(
            data[..., :3], data[..., 3:5], data[..., 0], next_observation, 0.9 * ~ended, ended
        )


def after_one_update():
    """PPO's weights, and a collector's steps and statistics."""
    torch.manual_seed(0)
    settings = TrainSettings(env="any", tuning=Tuning(envs=8, batch=40, epochs=3))
    learner = choose_method(settings).per_rank().learner(Recorded.spaces)
    learner.iterate(Iteration(Recorded(), 0.0))
    collector = Collector(Recorded(), 0.9, True, 0)
    with collector.shared():
        collector.rollout(learner.actor, 4)
    weights = [
        p.detach().flatten() for net in (learner.actor, learner.critic) for p in net.parameters()
    ]
    return np.hstack(
        [
            *weights,
            collector.steps,
            collector._observation_stats.mean,
            collector._observation_stats.variance,
        ]
    )


def test_two_ranks_give_the_same_update_as_one_on_the_same_data():
    with two_ranks(__file__) as processes:
        assert [process.wait(90) for process in processes] == [0, 0]
    first, second = (np.load(f"{rank}.npy") for rank in range(2))
    assert np.array_equal(first, second)
    assert first == pytest.approx(after_one_update(), abs=2e-5)


def test_when_a_rank_dies_the_other_says_so_and_resuming_loses_nothing():
    def train(out, *extra):
        flags = ["--robot", "desk4", "--steps", "8000", "--tuning.envs", "32", "--out", out]
        return two_ranks("-c", TRAIN, "train", *flags, *extra)

    with train("broken") as (leader, other):
        metrics = Path("broken/metrics.csv")
        while not (metrics.exists() and len(read_metrics(metrics)) > 10):
            assert leader.poll() is None
            time.sleep(0.02)
        other.kill()
        errors = leader.communicate(timeout=20)[1]
    assert (
        leader.returncode == 1 and "Another rank has ended" in errors and "Traceback" not in errors
    )
    for arguments in (["broken", "--resume"], ["whole"]):
        with train(*arguments) as processes:
            assert [process.wait(120) for process in processes] == [0, 0]
    resumed, whole = (
        torch.load(f"{run}/checkpoint.pt")["learner"]["actor"] for run in ("broken", "whole")
    )
    assert all(map(torch.equal, resumed.values(), whole.values()))


def test_ranks_that_cannot_meet_give_the_cause():
    with two_ranks("-m", "pg_arm", "train", interface="none0") as (leader, _):
        errors = leader.communicate(timeout=90)[1]
    assert leader.returncode == 1 and "none0" in errors and "GLOO_SOCKET_IFNAME" in errors
    assert "Another rank" not in errors and "Traceback" not in errors


if __name__ == "__main__":
    with distributed.joined():
        np.save(f"{distributed.rank()}.npy", after_one_update())
