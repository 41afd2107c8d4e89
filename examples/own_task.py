"""A task of your own: reach a point with the tool pointing straight down.

python examples/own_task.py, or: pg-arm train --robot desk4 --task own_task:ReachDown
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import pg_arm
from pg_arm_deploy.base.arrays import Array, Tensor, namespace
from pg_arm_envs.tasks.axis import Axis
from pg_arm_envs.tasks.protocol import EpisodeSpecs, Goal, Sampler


@dataclass(frozen=True)
class ReachDown(Axis):
    """The file takes a point alone. The rest, from the IK to the guard, comes with `Axis`."""

    inputs: ClassVar[tuple[str, ...]] = ("goal_position",)

    def goal_axes(self, goal: Goal) -> Tensor:
        """Where the tool's z axis should point, (batch, 3, 1). This is exported with the law."""
        zero = 0 * goal["goal_position"][:, :1]
        return namespace(zero).stack([zero, zero, zero - 1], axis=1)

    def draw(self, sampler: Sampler, rng: np.random.Generator, starts: Array) -> EpisodeSpecs:
        """Points of a ring above the table, which the desk arm can reach from above."""
        heading = rng.uniform(-2.5, 2.5, len(starts))
        radius, height = rng.uniform([0.18, 0.03], [0.3, 0.12], (len(starts), 2)).T
        points = np.column_stack([radius * np.cos(heading), radius * np.sin(heading), height])
        return {"goal_position": points}


if __name__ == "__main__":
    trained = pg_arm.train(pg_arm.TrainSettings(robot="desk4", task=ReachDown, steps=40_000))
    # A file never chooses code to run, so the task is named again to draw its goals.
    print(pg_arm.evaluate(trained.policy, 30, task=ReachDown).in_words())
