"""What makes scoring quick changes no result."""

import numpy as np

import pg_arm
from pg_arm.evaluation.grouping import MIN_RESTING, RESTING, GroupingController
from pg_arm_deploy import Controller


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
