"""Whether each episode succeeded, and if not, why."""

from typing import NamedTuple

import numpy as np

from pg_arm.evaluation.evaluator import Evaluator, Rollout
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.limiter import Limits
from pg_arm_deploy.signals import ANGLE_TOLERANCE, NEAR_GUARD
from pg_arm_envs.collision.guard import SEARCH_TICKS

MAX_TREMOR = 0.02  # rad that a command may wander in the last second
AT_LIMIT = 0.01  # of a joint's range
STILL_CLOSING = 0.8  # of the error a second before
NEAR_MISS = 5  # tolerances
# The first that applies is an episode's kind.
KINDS = (
    "collision",
    "broken limit",
    "success",
    "too slow",
    "blocked by the guard",
    "joint limit",
    "near miss",
    "local minimum",
)


class EpisodeResults(NamedTuple):
    """A row an episode.

    Attributes:
        kind: A name from KINDS.
        error: The largest in the last second [m]; likewise `angle` [rad].
        settled: When the tool last came within the tolerance [s].
        vetoes: The share of the ticks at which the guard braked, once it had found its planes.
        goal: Where the goal began, (episodes, 3) [m].
    """

    kind: Array
    broke_limits: Array
    error: Array
    angle: Array
    settled: Array
    vetoes: Array
    goal: Array

    @classmethod
    def joined(cls, batches: list["EpisodeResults"], count: int) -> "EpisodeResults":
        return cls(*(np.concatenate(column)[:count] for column in zip(*batches, strict=True)))


def judged(record: Rollout, evaluator: Evaluator) -> EpisodeResults:
    hz, limits = evaluator.controller.control_hz, evaluator.controller.limits
    broke = breaks_limits(record.reading[0], record.command, limits, hz)
    miss = np.maximum(record.error / evaluator.tolerance, record.angle / ANGLE_TOLERANCE)
    still = np.ptp(record.command[-hz:], axis=0).max(axis=1) <= MAX_TREMOR
    room = np.minimum(record.command[-1] - limits.lower, limits.upper - record.command[-1])
    signs = [
        record.collided.any(axis=0),
        broke,
        (miss[-hz:].max(axis=0) <= 1) & (still | evaluator.task.moving),
        (miss[-1] < STILL_CLOSING * miss[-hz]) & (miss[-hz] > 1),
        record.gap[-hz:].min(axis=0) < NEAR_GUARD,
        np.any(room < AT_LIMIT * (limits.upper - limits.lower), axis=1),
        miss[-hz:].max(axis=0) < NEAR_MISS,
    ]
    last_outside = ((miss > 1) * np.arange(1, len(miss) + 1)[:, None]).max(axis=0)
    return EpisodeResults(
        kind=np.select(signs, KINDS[:-1], KINDS[-1]),
        broke_limits=broke,
        error=record.error[-hz:].max(axis=0),
        angle=record.angle[-hz:].max(axis=0),
        settled=(last_outside + 1) / hz,
        vetoes=record.vetoed[SEARCH_TICKS:].mean(axis=0),
        goal=evaluator.task.goal_at(record.cases, np.zeros(1))["goal_position"],
    )


def breaks_limits(starts: Array, commands: Array, limits: Limits, control_hz: float) -> Array:
    """Which arms' `commands` (ticks, arms, joints), from rest at `starts`, break a limit."""
    path = np.concatenate([[starts, starts], commands], dtype=float)
    speed = np.abs(np.diff(path[1:], axis=0)) * control_hz
    acceleration = np.abs(np.diff(path, 2, axis=0)) * control_hz**2
    in_range = (limits.lower <= commands) & (commands <= limits.upper)
    kept = in_range & (speed <= limits.velocity) & (acceleration <= limits.acceleration)
    return np.asarray(~kept.all(axis=(0, 2)))
