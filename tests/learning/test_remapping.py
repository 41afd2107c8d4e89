"""A checkpoint fits an observation that has gained parts, and has them in another order."""

from pathlib import Path

import numpy as np
import pytest

from pg_arm import TrainSettings, Tuning
from pg_arm.learning.collector import Collector
from pg_arm.learning.method import Iteration, choose_method
from pg_arm.runs.checkpoint import Checkpoint, save_checkpoint
from pg_arm.runs.runner import repeatable
from pg_arm.vec_env.protocol import Spaces
from pg_arm_deploy import PgArmError
from pg_arm_envs.env.step_result import StepResult

# The hidden layers are as wide as the new observation, and must not be taken for it.
OLD, NEW, HIDDEN = {"a": 2, "b": 3}, {"new": 1, "b": 3, "newer": 2, "a": 2}, (8, 8)
PATH = Path("checkpoint.pt")


class Noise:
    """The parts `a` and `b` are the same noise in any layout, and the others are zero."""

    count, ticks_per_step = 4, 1

    def __init__(self, parts):
        self.spaces = Spaces(sum(parts.values()), 2, False, parts)

    def restart(self, rng):
        drawn = {name: rng.normal(1, 2, (4, width)) for name, width in OLD.items()}
        parts = [drawn.get(name, np.zeros((4, width))) for name, width in self.spaces.parts.items()]
        return np.hstack(parts, dtype=np.float32)

    def advance(self, action, rng):
        seen, ends = self.restart(rng), rng.random(4) < 0.3
        return StepResult(seen, -np.square(action).sum(1), ends, ends, {}), seen

    def scores(self, result, row):
        return {}

    def snapshot(self):
        return {}


def learner_and_collector(algo, parts):
    replay = {"warmup": 4, "batch": 8} if algo in ("qac", "td3", "sac") else {}
    tuning = Tuning(hidden=HIDDEN, **replay)
    env = Noise(parts)
    learner = choose_method(TrainSettings(algo=algo, env="any", tuning=tuning)).learner(env.spaces)
    return learner, Collector(env, 0.9, True, 0)


def learn_and_act(learner, collector):
    with repeatable(1):
        collector.restart()
        metrics = [learner.iterate(Iteration(collector, 0.5)) for _ in range(3)]
        return metrics[-1], collector.rollout(learner.actor, 2).action.numpy()


def saved(algo):
    learner, collector = learner_and_collector(algo, OLD)
    learn_and_act(learner, collector)
    ranks = {"0": {"collector": collector.snapshot()}}
    save_checkpoint(PATH, learner, {"spaces": vars(collector.env.spaces), "ranks": ranks})
    return learner, collector


@pytest.mark.parametrize("algo", ["reinforce", "ppo", "qac", "td3", "sac"])
def test_learning_goes_on_as_it_would_have_in_the_old_layout(algo):
    with repeatable(0):
        old = saved(algo)
        learner, collector = learner_and_collector(algo, NEW)
    checkpoint = Checkpoint(PATH)
    checkpoint.restore(learner, collector.env.spaces)
    collector.restore(checkpoint.collector(0, collector.env.spaces))
    for ours, expected in zip(learn_and_act(learner, collector), learn_and_act(*old), strict=True):
        assert ours == pytest.approx(expected, abs=1e-4)


def test_a_part_that_is_gone_or_has_another_width_is_named():
    saved("ppo")
    learner, _ = learner_and_collector("ppo", NEW)
    with pytest.raises(PgArmError, match="no longer give: a, b"):
        Checkpoint(PATH).restore(learner, Spaces(8, 2, False, {"b": 4, "c": 4}))
