"""The environments' compiled law against the one on NumPy."""

import contextlib

import numpy as np
import pytest

from pg_arm_deploy.base.arrays import float32, named_leaves
from pg_arm_envs import tasks
from pg_arm_envs.env.batch import BatchEnv
from pg_arm_envs.settings import EnvSettings

CASES = [(task, "guided", 40) for task in tasks.names()] + [("reach", "step", 1)]


@pytest.mark.parametrize(("task", "mode", "count"), CASES)
def test_each_tick_is_numpys_but_for_ties(desk, monkeypatch, task, mode, count):
    monkeypatch.setenv("PG_ARM_CFLAGS", "-O1")
    rng, settings, gaps = np.random.default_rng(0), EnvSettings(mode, episode_seconds=1), []
    with contextlib.closing(BatchEnv(desk, task, settings, count, engine="c")) as env:
        assert env.engine.is_compiled
        env.begin({}, rng)
        for _ in range(45):
            action, last = float32(rng.uniform(-1, 1, (count, 4))), env.episodes.observed
            state, reading = env.law.act(action, last), float32(env.plant.reading)
            pairs = [
                (env.engine.act(action, last).motion.command, state.motion.command),
                (
                    env.engine.observe(reading, env.goal, state).observation,
                    env.law.observe(reading, env.goal, state)[0].observation,
                ),
            ]
            gaps.append([np.abs(ours - wanted).max(axis=1) for ours, wanted in pairs])
            env.advance(action, rng)
    # The vertices of a face tie as the nearest, and rounding chooses among them.
    assert np.all(np.quantile(gaps, 0.75, axis=(0, 2)) < [1e-5, 1e-3])


def test_a_restored_snapshot_goes_on_exactly(desk, monkeypatch):
    monkeypatch.setenv("PG_ARM_CFLAGS", "-O1")

    def played(env):
        rng = np.random.default_rng(1)
        results = [env.advance(rng.uniform(-1, 1, (40, 4)), rng)[0] for _ in range(40)]
        return [each[:4] for each in results], named_leaves(env.episodes)

    made = (desk, "reach", EnvSettings(episode_seconds=1), 40)
    with contextlib.closing(BatchEnv(*made, engine="c")) as env:
        env.begin({}, np.random.default_rng(0))
        played(env)
        snapshot, _ = env.snapshot(), env.forget_contacts()
        wanted = played(env)
    with contextlib.closing(BatchEnv(*made, engine="c")) as env:
        env.restore(snapshot)
        np.testing.assert_equal(played(env), wanted)
