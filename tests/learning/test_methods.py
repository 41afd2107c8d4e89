"""Each method learns, resumes exactly and exports, through the one runner."""

import contextlib
import dataclasses
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

import pg_arm
from pg_arm import TrainSettings, Tuning
from pg_arm.learning.method import choose_method, method_names
from pg_arm.runs import runner as runner_module
from pg_arm.runs.folder import RunFolder
from pg_arm.runs.log import read_metrics
from pg_arm.runs.runner import Runner, repeatable
from pg_arm.training import make_vec_env
from pg_arm_deploy import PgArmError, PolicyFile
from toys import Mirror

CONTINUOUS = ["reinforce", "qac", "a2c", "ppo", "ddpg", "td3", "sac"]
DISCRETE = ["reinforce", "qac", "a2c", "ppo", "dqn"]
CASES = [(algo, "Mirror-v0") for algo in CONTINUOUS] + [
    (algo, "MirrorChoice-v0") for algo in DISCRETE
]
STEPS = {"reinforce": 6000, "a2c": 20_000, "ppo": 10_000}


def learn(settings, folder, arm=None, stop_at=None):
    """The runner alone, without the export. `stop_at` interrupts it at that step."""

    def watch(row):
        if stop_at and row["steps"] >= stop_at:
            raise KeyboardInterrupt

    folder.mkdir(exist_ok=True)
    with repeatable(settings.seed), contextlib.closing(make_vec_env(settings, arm)) as env:
        runner = Runner(choose_method(settings), env, RunFolder(folder), settings.seed)
        with contextlib.suppress(KeyboardInterrupt):
            runner.run(settings.workers, [watch])
    return runner


def small(algo, env, steps):
    off_policy = hasattr(choose_method(TrainSettings(algo=algo)).settings, "buffer")
    tuning = Tuning(warmup=100, buffer=150, batch=32, updates=1) if off_policy else Tuning(envs=4)
    return TrainSettings(algo=algo, env=env, steps=steps, tuning=tuning)


def test_every_method_is_covered():
    assert {algo for algo, _ in CASES} == set(method_names())


@pytest.mark.parametrize(("algo", "env"), CASES)
def test_it_learns_a_toy_task(tmp_path, algo, env):
    tuning = (
        Tuning() if algo in STEPS else Tuning(warmup=200, updates=2, envs=4, batch=64, discount=0.5)
    )
    runner = learn(
        TrainSettings(algo=algo, env=env, steps=STEPS.get(algo, 2000), tuning=tuning), tmp_path
    )
    with torch.no_grad():
        action = runner.collector.env.adapter.env_action(
            runner.learner.actor(torch.tensor([[-1.0], [1.0]])).numpy()
        )
    assert action.ravel() == pytest.approx([3, 4] if "Choice" in env else [9, 11], abs=0.3)


@pytest.mark.parametrize(
    ("algo", "env"), [*CASES[:7], ("dqn", "CartPole-v1"), ("ppo", "Pendulum-v1")]
)
def test_it_resumes_to_the_same_weights(tmp_path, monkeypatch, algo, env):
    settings = small(algo, env, 700)
    unbroken = learn(settings, tmp_path / "unbroken")
    with monkeypatch.context() as patch:
        patch.setattr(runner_module, "CHECKPOINT_SECONDS", 0)
        learn(settings, tmp_path / "broken", stop_at=300)
    assert 200 < read_metrics(tmp_path / "broken/metrics.csv")[-1]["steps"] < 700
    resumed = learn(settings, tmp_path / "broken")
    for ours, theirs in zip(
        *(r.learner.actor.parameters() for r in (resumed, unbroken)), strict=True
    ):
        assert torch.equal(ours, theirs)
    assert [row.get("return") for row in resumed.log.rows] == [
        row.get("return") for row in unbroken.log.rows
    ]


def test_reinforce_learns_on_an_arm_whose_motion_is_hidden(tmp_path, desk):
    sim = dataclasses.replace(TrainSettings().sim, observe="partial", episode_seconds=3)
    settings = TrainSettings(
        algo="reinforce",
        steps=40_000,
        sim=sim,
        tuning=Tuning(coarse_share=1, model_share=1),
        workers=1,
    )
    errors = [row["error_mm"] for row in learn(settings, tmp_path, desk).log.rows]
    assert errors[0] > 200 and np.median(errors[-5:]) < 20


def test_a_box_policy_exports_with_its_scaling_and_clipping(tmp_path):
    trained = pg_arm.train(TrainSettings(env="Mirror-v0", steps=10_000), quiet=True)
    assert trained.folder == Path("runs/Mirror-v0-ppo-1")
    (action,) = PolicyFile(trained.policy).session.run(
        None, {"observation": np.float32([[-1], [1], [1e6]])}
    )
    assert action[:2, 0] == pytest.approx([9, 11], abs=0.2) and 8 <= action[2, 0] <= 12
    assert pg_arm.evaluate(trained.policy, 20).mean_return > -1
    with pytest.raises(PgArmError, match="policy for Mirror-v0, not an arm"):
        pg_arm.run(trained.policy)


def test_discrete_observations_and_actions_export(tmp_path):
    def make_env():
        to_index = lambda seen: 5 + int(seen[0] > 0)  # noqa: E731
        return gymnasium.wrappers.TransformObservation(
            Mirror(True), to_index, spaces.Discrete(2, start=5)
        )

    trained = pg_arm.train(
        TrainSettings(env="mine", algo="a2c", steps=8000), make_env=make_env, quiet=True
    )
    (action,) = PolicyFile(trained.policy).session.run(None, {"observation": np.float32([5, 6])})
    assert action.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"algo": "dqn", "robot": "desk4"}, "dqn cannot learn continuous actions: .*arg max"),
        ({"algo": "sac", "env": "CartPole-v1"}, "sac cannot learn discrete"),
        ({"env": "Blackjack-v1"}, "observation space is a Tuple"),
        ({"env": "Nothing-v0"}, "Cannot make the environment Nothing-v0"),
        ({"algo": "trpo"}, "one of a2c, ddpg, dqn, ppo"),
        ({"algo": "a2c", "tuning": Tuning(clip=0.1)}, "a2c does not use tuning.clip.*gae_lambda"),
    ],
)
def test_what_cannot_be_learned_is_refused_before_anything_is_written(tmp_path, settings, cause):
    with pytest.raises(PgArmError, match=cause):
        pg_arm.train(TrainSettings(**settings, workers=1))
    assert not list(tmp_path.iterdir())
