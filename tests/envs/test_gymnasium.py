"""The Gymnasium environments, as their users meet them."""

import contextlib
import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import NormalizeObservation, RecordEpisodeStatistics

from pg_arm_deploy import PgArmError
from pg_arm_envs.settings import NO_DISTURBANCES, Disturbances

ID = "PgArm/Reach-v0"
PLAIN = {"robot": "desk4", "disturbances": NO_DISTURBANCES}
START = [0.0, 0.8, 0.6, 0.3]


def make(**keywords):
    return gymnasium.make(ID, **PLAIN | keywords)


def make_vec(count, **keywords):
    return contextlib.closing(gymnasium.make_vec(ID, count, **PLAIN | keywords))


def least_squares_action(env, observation):
    return 0.3 * observation[env.unwrapped.observation_parts["least_squares_direction"]]


@pytest.mark.filterwarnings("ignore:.*no display")
@pytest.mark.parametrize(
    "keywords",
    [
        {"robot": "panda", "disturbances": Disturbances()},
        {"action_mode": "step", "reward": "sparse"},
        {"action_mode": "absolute"},
    ],
)
def test_gymnasiums_checker_passes(keywords, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with make(**keywords) as env:
        check_env(env.unwrapped, skip_render_check="robot" not in keywords)


def test_a_seed_repeats_exactly_in_envs_that_share_a_process():
    actions = np.random.default_rng(0).uniform(-1, 1, (80, 4)) + np.array([0, 0.7, 0.7, 0])
    disturbed = {"disturbances": Disturbances(), "guard": False}
    with make(**disturbed) as used, make(**disturbed) as fresh:
        used.reset(seed=1)
        for action in actions:
            used.step(action)
        assert np.array_equal(used.reset(seed=5)[0], fresh.reset(seed=5)[0])
        for action in actions:
            assert np.array_equal(used.step(action)[0], fresh.step(action)[0])
        assert not np.array_equal(used.reset(seed=6)[0], fresh.reset(seed=5)[0])


def test_the_vector_env_of_one_is_the_single_env():
    with make() as single, make_vec(1) as vector:
        assert np.array_equal(single.reset(seed=3)[0], vector.reset(seed=3)[0][0])
        for action in np.random.default_rng(0).uniform(-1, 1, (10, 4)):
            one, many = single.step(action), vector.step(action[None])
            assert np.array_equal(one[0], many[0][0])
            assert one[1] == many[1][0]


def test_steps_add_to_the_command_so_the_arm_does_not_sag():
    with make(action_mode="step") as env:
        env.reset(seed=0, options={"start": [0, 1.5, 0, 0]})
        ends = [env.step(np.zeros(4))[2:4] for _ in range(180)]
        assert env.unwrapped.episodes.glimpse(0)[0] == pytest.approx([0, 1.5, 0, 0], abs=2e-3)
    assert ends == [(False, False)] * 179 + [(False, True)]


def test_absolute_actions_span_the_joints_range():
    with make(action_mode="absolute") as env:
        env.reset(seed=0, options={"start": START})
        for _ in range(60):
            env.step(np.array([0.5, 0, -0.2, 1]))
        assert env.unwrapped.episodes.glimpse(0)[0] == pytest.approx([1.5, 0, -0.5, 2], abs=2e-3)


@pytest.mark.parametrize("reward", ["dense", "sparse"])
def test_the_reward_is_the_sum_of_its_named_terms(reward):
    with make(reward=reward, action_mode="scaled") as env:
        observation, first = env.reset(seed=0, options={"start": START, "goal": [0.25, 0.1, 0.2]})
        infos, terminated, truncated = [], False, False
        while not (terminated or truncated):
            observation, paid, terminated, truncated, info = env.step(
                least_squares_action(env, observation)
            )
            assert paid == pytest.approx(
                sum(v for name, v in info.items() if name.startswith("reward_"))
            )
            infos.append(info)
        reach = env.unwrapped.arm.reach
    assert terminated and info["is_success"] and info["error"] < 1e-3
    if reward == "sparse":
        assert [info["reward_success"] for info in infos] == [0] * (len(infos) - 1) + [3]
    else:
        # The commands aim nearer than the arm, which lags, has yet come.
        before, after = first["error"], np.array([info["error"], 0])
        least, most = 0.5 * np.log((before + 2e-4) / (after + 2e-4)) + 5 * (before - after) / reach
        assert least < sum(info["reward_progress"] for info in infos) < most < least + 0.7


def test_with_no_guard_a_collision_ends_the_episode_with_a_penalty():
    with make(action_mode="step", guard=False) as env:
        env.reset(seed=0, options={"start": START})
        steps = (env.step(np.array([0, 1, 1, 0])) for _ in range(60))
        info = next(step[4] for step in steps if step[2])
    assert info["collided"] and info["reward_collision"] == -6 and not info["is_success"]


def test_partial_observation_hides_the_motion():
    with make() as whole, make(observe="partial") as partial:
        hidden = (
            whole.unwrapped.observation_parts.keys() - partial.unwrapped.observation_parts.keys()
        )
        assert hidden == {"speed", "scaled_step", "caution"}
        assert whole.observation_space.shape[0] - partial.observation_space.shape[0] == 9


def test_starts_are_free_and_cover_the_whole_range(desk):
    with make_vec(256) as env:
        env.reset(seed=0)
        starts = np.array([env.episodes.glimpse(row)[0] for row in range(256)])
        shares = (starts - desk.limits.lower) / (desk.limits.upper - desk.limits.lower)
        assert not env.step(np.zeros((256, 4)))[4]["collided"].any()
    assert np.all(shares.min(axis=0) < 0.05) and np.all(shares.max(axis=0) > 0.95)


def test_next_step_autoreset_works_with_gymnasiums_wrappers():
    with make_vec(3, max_episode_steps=5) as inner:
        env = RecordEpisodeStatistics(NormalizeObservation(inner))
        env.reset(seed=0)
        steps = [env.step(np.zeros((3, 4))) for _ in range(11)]
    assert [step[3].all() for step in steps] == [False] * 4 + [True] + [False] * 5 + [True]
    assert not steps[5][1].any()
    assert steps[10][4]["episode"]["l"].tolist() == [5, 5, 5]


def test_same_step_autoreset_hands_over_the_final_observation():
    with make_vec(2, max_episode_steps=3, autoreset_mode="SameStep") as env:
        goal = env.observation_parts["goal"]
        first, _ = env.reset(seed=0)
        observation, _, _, truncated, info = [env.step(np.zeros((2, 4))) for _ in range(3)][-1]
    assert truncated.all() and info["_final_obs"].all()
    assert np.array_equal(np.stack(info["final_obs"])[:, goal], first[:, goal])
    assert not np.array_equal(observation[:, goal], first[:, goal])


def test_memory_stays_flat_over_40_000_resets():
    with make_vec(250) as env:
        used = []
        for _ in range(170):
            env.reset()
            env.step(np.zeros((250, 4)))
            used.append(psutil.Process().memory_info().rss)
    assert used[-1] - used[9] < 2e6


def test_nothing_is_printed_and_torch_is_not_imported():
    script = (
        f"import sys, gymnasium, pg_arm_envs; env = gymnasium.make_vec({ID!r}, 32, workers=2,"
        " robot='xarm6'); env.reset(); env.step(env.action_space.sample());"
        " assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_bad_input_is_refused_and_leaves_the_env_usable():
    with pytest.raises(PgArmError, match=r"'rewards'.*reward, weights"):
        make(rewards="sparse")
    with make() as env:
        for options, cause in [
            ({"goal": [0, np.inf, 0]}, "goal_position must be finite"),
            ({"start": [9, 0, 0, 0]}, "start must lie"),
            ({"start": [0, 1.9, 1, 0]}, "collides"),
            ({"start": [START, START]}, "number of starts is 2"),
        ]:
            with pytest.raises(PgArmError, match=cause):
                env.unwrapped.reset(options=options)
        env.reset(seed=0)
        for action in ([0, np.nan, 0, 0], [0, 0]):
            with pytest.raises(PgArmError, match="Actions must be finite, of shape"):
                env.unwrapped.step(np.array(action))
        assert np.isfinite(env.step(np.zeros(4))[0]).all()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("shape", [(4,), (3, 4)], ids=["single", "vector"])
def test_a_copy_has_its_own_simulator_and_goes_on_as_the_original_does(clone, shape):
    actions = np.random.default_rng(0).uniform(-1, 1, (12, *shape))
    keywords = {"disturbances": Disturbances(), "max_episode_steps": 9}
    with make(**keywords) if len(shape) == 1 else make_vec(3, **keywords) as env:
        env.reset(seed=0)
        for action in actions[:4]:
            env.step(action)
        with contextlib.closing(clone(env)) as twin:
            expected = [twin.step(action)[0] for action in actions] + [twin.reset()[0]]
        assert np.array_equal(
            [env.step(action)[0] for action in actions] + [env.reset()[0]], expected
        )


@pytest.mark.parametrize(
    ("keywords", "length"),
    [
        ({"max_episode_steps": 250}, 250),
        ({"max_episode_steps": 2}, 2),
        ({"episode_seconds": 7}, 210),
    ],
)
def test_an_episode_lasts_as_long_as_was_asked(keywords, length):
    with make(action_mode="step", **keywords) as first, gymnasium.make(first.spec) as env:
        for each in (first, env):
            each.reset(seed=0)
            assert [each.step(np.zeros(4))[3] for _ in range(length)].index(True) == length - 1


def test_a_step_before_the_first_reset_is_refused():
    with make() as single, make_vec(2) as vector:
        for env in (single.unwrapped, vector):
            with pytest.raises(gymnasium.error.ResetNeeded):
                env.step(env.action_space.sample())


def test_a_list_of_seeds_gives_each_arm_the_single_envs_episode():
    with make() as single, make_vec(3) as vector:
        expected = [single.reset(seed=seed)[0] for seed in (7, 2, 7)]
        assert vector.reset(seed=[7, 2, 7])[0] == pytest.approx(np.array(expected), abs=1e-3)
        with pytest.raises(PgArmError, match="number of seeds is 2"):
            vector.reset(seed=[1, 2])


def test_a_mask_resets_only_its_arms():
    with make_vec(3, max_episode_steps=3, action_mode="step") as env:
        env.reset(seed=0)
        before = env.step(np.zeros((3, 4)))[0]
        assert np.array_equal(env.reset(options={"reset_mask": np.zeros(3, bool)})[0], before)
        after, _ = env.reset(options={"reset_mask": np.array([False, True, False])})
        truncated = [env.step(np.zeros((3, 4)))[3].tolist() for _ in range(3)]
    assert (after != before).any(axis=1).tolist() == [False, True, False]
    assert truncated[1:] == [[True, False, True], [False, True, False]]
