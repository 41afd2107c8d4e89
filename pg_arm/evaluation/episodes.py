"""Whether each episode succeeded, and if not, why."""

from typing import NamedTuple

import numpy as np

from pg_arm.evaluation.evaluator import Evaluator, Rollout
from pg_arm.evaluation.motion import MotionQuality
from pg_arm_deploy.base.arrays import Array, map_leaves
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
        vetoes: The share of the ticks at which the guard braked, once it had found its planes.
        goal: Where the goal began, (episodes, 3) [m].
        orientation: Its quaternion x y z w; zeros for any.
    """

    kind: Array
    broke_limits: Array
    error: Array
    angle: Array
    vetoes: Array
    goal: Array
    orientation: Array
    start: Array
    motion: MotionQuality

    @classmethod
    def joined(cls, batches: list["EpisodeResults"], count: int) -> "EpisodeResults":
        return map_leaves(lambda *column: np.concatenate(column)[:count], *batches)


def episode_results(
    rollout: Rollout, evaluator: Evaluator, jerk_counts: bool = True
) -> EpisodeResults:
    """Without `jerk_counts`, commands that exceed the file's jerk limit have broken none."""
    hz, limits = evaluator.controller.control_hz, evaluator.controller.limits
    jerk_limit = evaluator.controller.jerk_limit if jerk_counts else None
    broke = breaks_limits(rollout.reading[0], rollout.command, limits, hz, jerk_limit)
    miss = np.maximum(rollout.error / evaluator.tolerance, rollout.angle / ANGLE_TOLERANCE)
    still = np.ptp(rollout.command[-hz:], axis=0).max(axis=1) <= MAX_TREMOR
    room = np.minimum(rollout.command[-1] - limits.lower, limits.upper - rollout.command[-1])
    signs = [
        rollout.collided.any(axis=0),
        broke,
        (miss[-hz:].max(axis=0) <= 1) & (still | evaluator.task.moving),
        (miss[-1] < STILL_CLOSING * miss[-hz]) & (miss[-hz] > 1),
        rollout.gap[-hz:].min(axis=0) < NEAR_GUARD,
        np.any(room < AT_LIMIT * (limits.upper - limits.lower), axis=1),
        miss[-hz:].max(axis=0) < NEAR_MISS,
    ]
    goal = evaluator.task.goal_at(rollout.cases, np.zeros(1))
    return EpisodeResults(
        kind=np.select(signs, KINDS[:-1], KINDS[-1]),
        broke_limits=broke,
        error=rollout.error[-hz:].max(axis=0),
        angle=rollout.angle[-hz:].max(axis=0),
        motion=MotionQuality.of(rollout, evaluator),
        vetoes=rollout.vetoed[SEARCH_TICKS:].mean(axis=0),
        goal=goal["goal_position"],
        orientation=goal.get("goal_orientation", np.zeros((len(broke), 4))),
        start=rollout.cases["start"],
    )


def breaks_limits(
    starts: Array,
    commands: Array,
    limits: Limits,
    control_hz: float,
    jerk_limit: Array | None = None,
) -> Array:
    """Which arms' `commands` (ticks, arms, joints), from rest at `starts`, break a limit."""
    path = np.concatenate([[starts, starts, starts], commands], dtype=float)
    speed = np.abs(np.diff(path[2:], axis=0)) * control_hz
    acceleration = np.abs(np.diff(path[1:], 2, axis=0)) * control_hz**2
    in_range = (limits.lower <= commands) & (commands <= limits.upper)
    kept = in_range & (speed <= limits.velocity) & (acceleration <= limits.acceleration)
    if jerk_limit is not None:
        kept &= np.abs(np.diff(path, 3, axis=0)) * control_hz**3 <= jerk_limit
    return np.asarray(~kept.all(axis=(0, 2)))
