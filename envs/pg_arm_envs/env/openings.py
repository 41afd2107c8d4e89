"""The openings of episodes, prepared ahead.

The law costs about a millisecond however few arms it is called for. So first observations are
worked out many at once, and a reset only copies rows.
"""

import math
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Array, float32, map_leaves
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.control.observed import Observed
from pg_arm_envs.env.engine import Engine
from pg_arm_envs.env.sampler import EpisodeSampler, inputs_at
from pg_arm_envs.ik.state import ROUND
from pg_arm_envs.tasks.protocol import EpisodeSpecs, Goal

MIN_PREPARED = 32
SOLVED_USES = 4  # of an opening, each with other actions, as solving it costs more than playing it


def law_inputs(law: ControlLaw, specs: EpisodeSpecs, seconds: Array) -> Goal:
    """`inputs_at`, and the solution for a law that is told it."""
    told = {"solution": specs["solution"]} if "solution" in law.input_shapes else {}
    return inputs_at(law.task, specs, seconds) | told


class Episodes(NamedTuple):
    """All that a new episode replaces, a row each.

    Attributes:
        error: The tool's true distance from its goal [m].
        change: By how much the last step differed from the one before, (episodes, joints).
        replayed: Whether the episode repeats one that failed.
    """

    specs: EpisodeSpecs
    observed: Observed
    error: Array
    ticks: Array
    change: Array
    replayed: Array

    def rows(self, rows: Array | slice) -> "Episodes":
        return map_leaves(lambda leaf: leaf[rows], self)


class Openings:
    """For a batch of `count` arms.

    Args:
        solved: Give inverse kinematics its first round before the episode begins, as that would
            take a second of it in long steps.
    """

    def __init__(self, engine: Engine, sampler: EpisodeSampler, count: int, solved: bool) -> None:
        self._engine, self._sampler, self._count, self._solved = engine, sampler, count, solved
        self.blank = self.of(sampler.example)
        self.upcoming = self.blank.rows(slice(0))

    def of(self, specs: EpisodeSpecs, replayed: Array | None = None) -> Episodes:
        law, start = self._engine.law, float32(specs["start"])
        zeros = np.zeros(len(start), int)
        inputs = law_inputs(law, specs, zeros)
        state = law.initial_state(len(start))
        for _ in range(ROUND if self._solved else 1):
            state = (observed := self._engine.observe(start, inputs, state)).state
        error = law.task.miss(law.task.kinematics.forward(start), inputs)[0][:, 0]
        replayed = zeros > 0 if replayed is None else replayed
        return Episodes(specs, observed, error, zeros, 0 * start, replayed)

    def prepare(self, rng: np.random.Generator) -> None:
        if short := max(2 * self._count, MIN_PREPARED) - len(self.upcoming.ticks):
            uses = SOLVED_USES if self._solved else 1
            new = self.of(*self._sampler.draw(rng, math.ceil(short / uses)))
            new = new.rows(rng.permutation(uses * len(new.ticks))[:short] // uses)
            self.upcoming = map_leaves(lambda *both: np.concatenate(both), self.upcoming, new)

    def take(self, count: int, rng: np.random.Generator) -> Episodes:
        if count > len(self.upcoming.ticks):
            self.prepare(rng)
        taken, self.upcoming = (
            self.upcoming.rows(slice(count)),
            self.upcoming.rows(slice(count, None)),
        )
        return taken

    def discard(self) -> None:
        self.upcoming = self.upcoming.rows(slice(0))
