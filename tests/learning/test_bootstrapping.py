"""Time-outs, terminations and resets, against values worked out by hand."""

import numpy as np
import pytest
import torch

from pg_arm.learning.action_values import double_q_value, td_loss
from pg_arm.learning.advantages import compute_advantages, generalised_advantages
from pg_arm.learning.collector import Collector
from pg_arm.learning.networks import Mlp
from pg_arm.learning.normalise import RunningMeanStd
from pg_arm.learning.replay import ReplayBuffer, ReplaySettings
from pg_arm.methods.ppo import clipped_surrogate_loss
from pg_arm.vec_env.arm import ArmVecEnv
from pg_arm.vec_env.gym import GymVecEnv
from pg_arm_envs.env.sharded import ShardedEnv
from pg_arm_envs.settings import EnvSettings
from toys import Counter


def still(observation):
    return torch.zeros(len(observation), 1)


def counted(terminates, length=5):
    return Collector(GymVecEnv(lambda: Counter(terminates), 1), 0.5, False, 0).rollout(
        still, length
    )


@pytest.mark.parametrize("terminates", [True, False])
def test_no_transition_spans_a_reset(terminates):
    steps = counted(terminates).flat()
    assert steps.observation[:, 0].tolist() == [0, 1, 2, 0, 1]
    assert steps.next_observation[:, 0].tolist() == [1, 2, 3, 1, 2]
    assert steps.ended.tolist() == [False, False, True, False, False]


# With V(s) = 10 + 2s and γ = λ = 0.5, the TD errors are -3, -3, then -11 on a termination or
# -3 on a time-out, then -3, -3. Each advantage adds a quarter of the next in its episode.
@pytest.mark.parametrize(
    ("terminates", "expected"),
    [(True, [-4.4375, -5.75, -11, -3.75, -3]), (False, [-3.9375, -3.75, -3, -3.75, -3])],
)
def test_a_time_out_bootstraps_and_a_termination_does_not(terminates, expected):
    steps = counted(terminates)
    value, next_value = (
        10 + 2 * seen[..., 0] for seen in (steps.observation, steps.next_observation)
    )
    assert generalised_advantages(steps, value, next_value, 0.5)[:, 0].tolist() == expected
    squared_errors = 4 * 9 + (121 if terminates else 9)
    assert td_loss(value[:, 0], steps.flat(), next_value[:, 0]) == pytest.approx(squared_errors / 5)


@pytest.mark.parametrize(("terminates", "third"), [(True, -11), (False, -3)])
def test_the_critic_values_what_a_step_led_to_and_not_the_next_episode(terminates, third):
    critic = Mlp(1, (), 1).requires_grad_(False)
    critic.layers[0].weight[:], critic.layers[0].bias[:] = 2, 10
    targets = compute_advantages(counted(terminates), critic, gae_lambda=0).value_target
    assert (targets - torch.tensor([10, 12, 14, 10, 12])).tolist() == [-3, -3, third, -3, -3]


def test_an_arms_transitions_keep_their_goal_and_discount_each_tick(desk):
    episodes = ShardedEnv(desk, "reach", EnvSettings(episode_seconds=0.3), 4)
    env = ArmVecEnv(episodes, 0.5, 0.5)
    collector = Collector(env, 0.5, False, 0)
    goal = episodes.local.observation_parts["goal"]
    for progress, discount, length in [(0, 0.125, 3), (0.5, 0.5, 9)]:
        assert env.prepare(progress)
        collector.restart()
        steps = collector.rollout(lambda _: torch.zeros(4, 4), length + 1)
        assert steps.ended.all(1).tolist() == [False] * (length - 1) + [True, False]
        assert torch.equal(steps.observation[..., goal], steps.next_observation[..., goal])
        assert not torch.equal(steps.observation[-1, :, goal], steps.observation[-2, :, goal])
        assert (steps.discount == discount).all()
    env.close()


def test_one_network_chooses_the_action_and_the_other_values_it():
    assert double_q_value(torch.tensor([[1.0, 5, 2]]), torch.tensor([[9.0, 3, 7]])).item() == 3


def test_ppo_stops_pushing_a_ratio_that_has_left_its_range():
    ratio = torch.tensor([1.5, 1.5, 0.5, 0.5, 1.1], requires_grad=True)
    loss = clipped_surrogate_loss(ratio, torch.tensor([1.0, -1, 1, -1, 2]), 0.2)
    assert (-5 * torch.autograd.grad(loss, ratio)[0]).tolist() == [0, -1, 1, 0, 2]


def test_replay_keeps_the_latest_transitions_whole():
    settings = ReplaySettings(steps=1, envs=1, learning_rate=1, updates=1, buffer=2)
    replay, steps = (
        ReplayBuffer(GymVecEnv(lambda: Counter(True), 1).spaces, settings),
        counted(True, 3).flat(),
    )
    for index in range(3):
        replay.add(type(steps)(*(column[index : index + 1] for column in steps)))
    batch = replay.sample(50)
    assert set(zip(batch.reward.tolist(), batch.discount.tolist(), strict=True)) == {
        (2, 0.5),
        (3, 0),
    }


def test_running_moments_match_those_of_all_the_data():
    data, moments = np.random.default_rng(0).normal(3, 2, (500, 2)), RunningMeanStd.empty((2,))
    for batch in np.split(data, [1, 30, 400]):
        moments.add(batch)
    assert moments.mean == pytest.approx(data.mean(0), rel=1e-5)
    assert moments.variance == pytest.approx(data.var(0), rel=1e-5)
