"""What the search for a solution is asked, and what it carries from tick to tick."""

from typing import NamedTuple

from pg_arm_deploy.base.arrays import Tensor, namespace
from pg_arm_envs.collision.scenery import Scenery
from pg_arm_envs.tasks.protocol import Goal

CANDIDATES = 8
ROUND = 10  # iterations, after which all candidates but the target begin again
WARM_UP = 2  # iterations of a round, in which a candidate and its GJK distances are still rough
REMEMBERED_FAILURES = 3


class IkState(NamedTuple):
    """Zeros at first. Each is (batch, 1), unless it holds configurations [rad or m].

    Attributes:
        target: The chosen candidate, whose place among `candidates` is `slot`.
        error: What the target misses the goal by [reaches].
        found: 1 if the target meets the goal, or nearly, and is free.
        usable: 1 if the arm should go to it: it is found, or the first round makes that likely.
        collides: 1 if it meets the goal, but is not free.
        met: 1 once any candidate has met the goal, free or not.
        resting: 1 if there is nothing left to search for.
        pinned: 1 if the target was given.
        preferred: What the first round's candidates keep close to.
        recalled: 1 if the target was taken from `visited`, the last goals and their solutions.
        blockage: The deepest overlap seen on the way to each candidate [reaches].
        failed: Targets on the way to which the arm stalled, the newest first; `failures` counts.
    """

    target: Tensor
    error: Tensor
    found: Tensor
    usable: Tensor
    collides: Tensor
    met: Tensor
    resting: Tensor
    pinned: Tensor
    slot: Tensor
    iteration: Tensor
    preferred: Tensor
    recalled: Tensor
    visited: Tensor
    failures: Tensor
    failed: Tensor
    candidates: Tensor
    blockage: Tensor
    planes: Tensor


class IkProblem(NamedTuple):
    """A row an arm.

    Attributes:
        position: Where the arm is, (batch, joints).
        drift: How far the goal has lately moved in a tick, (batch, 1) [reaches].
        pinned: Whether the target is given, and is only to be checked, (batch, 1).
        choosy: Whether shapes are about, so that a better solution is worth more rounds, likewise.
    """

    position: Tensor
    goal: Goal
    scenery: Scenery
    drift: Tensor
    pinned: Tensor
    choosy: Tensor


def repeated(values: Tensor, count: int) -> Tensor:
    """Each row of `values`, `count` times in a row."""
    xp, shape = namespace(values), [int(size) for size in values.shape[1:]]
    return xp.reshape(xp.concat(count * [values], axis=1), (-1, *shape)) if all(shape) else values
