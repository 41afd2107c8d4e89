"""What makes scoring quick changes no result."""

import numpy as np

import pg_arm
from pg_arm.evaluation.evaluator import Evaluator
from pg_arm.evaluation.grouping import MIN_RESTING, RESTING, GroupingController
from pg_arm.evaluation.settings import EvalSettings
from pg_arm_deploy import Controller
from pg_arm_envs.sim.bullet import sleeping


def test_arms_that_search_are_run_apart_with_the_same_targets(trained):
    plain = Controller(trained.policy)
    grouping, rng = GroupingController(plain.file, "onnxruntime"), np.random.default_rng(0)
    position = np.tile(plain.home, (16, 1))
    goals = plain.forward_kinematics(position + rng.uniform(-0.3, 0.3, position.shape))[0]
    goals[1::5] = 5  # out of reach, so the search never rests
    for _ in range(25):
        grouping.state = plain.state
        found, position = grouping.step(position, goals), plain.step(position, goals)
        np.testing.assert_allclose(found, position, atol=1e-3)
    assert MIN_RESTING <= grouping.state[:, grouping._columns[RESTING]].sum() <= 13


def test_a_score_is_the_same_whatever_the_workers(trained):
    one, two = (pg_arm.evaluate(trained.policy, 33, workers=count) for count in (1, 2))
    assert one == two and one.episodes == 33


def test_worlds_sleep_for_most_of_an_episode_and_the_arms_go_the_same_way(
    trained, desk, monkeypatch
):
    evaluator = Evaluator.of(Controller(trained.policy), desk, EvalSettings(episodes=4, span=0.5))
    quick = next(evaluator.rollouts()).position
    monkeypatch.setattr(sleeping, "AT_REST", 0)
    assert np.abs(quick - next(evaluator.rollouts()).position).max() < 3e-5
    assert np.mean(~np.diff(quick, axis=0).any(axis=(1, 2))) > 0.5
