"""Episodes in several processes, and those that are prepared ahead."""

import contextlib
import copy
import os

import numpy as np
import psutil
import pytest

from pg_arm_deploy import PgArmError
from pg_arm_envs.env.sampler import POOL, EpisodeSampler
from pg_arm_envs.env.sharded import ShardedEnv
from pg_arm_envs.parallel.pool import WorkerPool
from pg_arm_envs.parallel.worker import meanwhile, reusing_workers
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.tasks.reach import Reach
from toys import Share


@pytest.mark.parametrize(("count", "workers"), [(20, 2), (257, 4)])
def test_a_snapshot_goes_on_exactly_on_other_workers_even_in_contact(desk, count, workers):
    def push(episodes, rng):
        action = np.tile([0.3, 1, 1, 0.5], (count, 1))
        outcomes = [episodes.step(action, rng) for _ in range(20)]
        outcomes += [episodes.advance(action, rng)[0] for _ in range(10)]
        assert outcomes[19].info["collided"].mean() > 0.25
        return np.array([outcome.observation for outcome in outcomes])

    made = (desk, "reach", EnvSettings(action_mode="step", guard=False), count)
    with contextlib.closing(ShardedEnv(*made, workers, replay_share=0.3)) as first:
        first.begin({}, rng := np.random.default_rng(0))
        push(first, rng)
        snapshot, same_rng = first.snapshot(), copy.deepcopy(rng)
        first.forget_contacts()
        expected = push(first, rng)
    with contextlib.closing(ShardedEnv(*made, 1, replay_share=0.3)) as second:
        second.restore(snapshot)
        assert np.array_equal(push(second, same_rng), expected)


def test_each_row_keeps_its_own_case_across_groups(desk):
    rng, rows = np.random.default_rng(0), np.array([3, 127, 128, 200])
    goals = np.float32(rng.uniform(-0.2, 0.2, (256, 3)))
    with contextlib.closing(ShardedEnv(desk, "reach", EnvSettings(), 256, 2)) as episodes:
        goal = episodes.local.observation_parts["goal"]
        first, _ = episodes.begin({"goal_position": goals}, rng)
        renewed = episodes.reset(rows, rng)
        later = episodes.step(np.zeros((256, 4)), rng).observation
        shown = np.vstack([episodes.glimpse(row)[1]["goal_position"] for row in rows])
    assert first[:, goal] * desk.reach == pytest.approx(goals, abs=1e-6)
    assert np.flatnonzero((later != first)[:, goal].any(axis=1)).tolist() == rows.tolist()
    assert np.array_equal(later[rows, goal], renewed[:, goal])
    assert renewed[:, goal] * desk.reach == pytest.approx(shown, abs=1e-6)


def test_reused_poses_are_free_and_keep_being_replaced(desk):
    rng = np.random.default_rng(0)
    with contextlib.closing(EpisodeSampler(desk, Reach.of(desk, 30), reusing=True)) as sampler:
        early, *_, late = (sampler.fresh(rng, POOL)["start"] for _ in range(8))
        assert sampler.poses.clearance.is_free(late).all()
    assert len(np.unique(late, axis=0)) > POOL / 2
    assert not set(early[:, 0]) & set(late[:, 0])


def test_a_pool_stays_in_step_after_an_error_and_names_a_worker_that_died():
    others = set(psutil.Process().children())
    with contextlib.closing(WorkerPool(Share, [(6,), (8,)], 2)) as pool:
        for parts in ([(0,), (1,)], [(1,), (0,)]):
            with pytest.raises(ZeroDivisionError):
                pool.call(Share.among, parts)
            assert pool.call(Share.among, [(3,), (2,)]) == [2, 4]
        (worker,) = set(psutil.Process().children()) - others
        worker.kill()
        with pytest.raises(PgArmError, match="worker ended, with status -9"):
            pool.call(Share.among, [(3,), (2,)])


def test_a_reused_worker_serves_one_job_after_another_and_then_ends():
    with reusing_workers():
        first = meanwhile(os.getpid)()
        with contextlib.closing(WorkerPool(Share, [(6,), (8,)], 2)) as pool:
            assert pool.call(Share.among, [(3,), (2,)]) == [2, 4]
            assert meanwhile(os.getpid)() != first  # That one is busy.
        with pytest.raises(ValueError, match="invalid literal"):
            meanwhile(int, "x")()
        assert meanwhile(os.getpid)() == first != os.getpid()
    assert not psutil.pid_exists(first) and meanwhile(os.getpid)() == os.getpid()
