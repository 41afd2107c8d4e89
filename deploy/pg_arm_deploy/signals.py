"""What the exported file reports of each tick, and what counts as being at the goal."""

import enum
import math
from typing import NamedTuple

from pg_arm_deploy.base.arrays import Tensor

ANGLE_TOLERANCE = math.radians(1)
NEAR_GUARD = 0.005  # m; an arm that stalls this near to the guard's margin was stopped by it


class Cause(enum.IntEnum):
    """Why a goal is blocked."""

    NONE = 0
    OUT_OF_REACH = 1
    GOAL_COLLIDES = 2
    COLLISION = 3
    JOINT_LIMIT = 4
    SINGULARITY = 5
    NO_WAY = 6

    def in_words(self) -> str:
        return (
            "nothing is in the way",
            "the goal is out of reach",
            "the arm would be in collision at the goal",
            "a collision is in the way",
            "a joint limit is in the way",
            "the line leads into a singularity, or out of reach",
            "it finds no way there",
        )[self]


class Signals(NamedTuple):
    """The first columns of the file's state, each (batch,).

    Attributes:
        begun: 1 from the first tick on.
        error: From the tool, by the last reading, to its goal [m].
        angle: Likewise [rad]; 0 with no orientation. For joint angles, the furthest joint's.
        blocked: 1 once the file has given the goal up, and holds still until it changes.
        vetoed: 1 if the collision guard braked in place of the last step.
        gap: The least room that the guard sees, beyond its margins [m].
        cause: The number of a `Cause`.
        cell_gap: As `gap`, for the cell and the obstacles alone; over 100 m if none can be met.
    """

    begun: Tensor
    error: Tensor
    angle: Tensor
    blocked: Tensor
    vetoed: Tensor
    gap: Tensor
    cause: Tensor
    cell_gap: Tensor


def within_tolerance(error: Tensor, angle: Tensor, tolerance: float, share: float = 1) -> Tensor:
    """Whether `error` [m] is within `share` of `tolerance`, and `angle` [rad] of a degree."""
    return (error <= share * tolerance) & (angle <= share * ANGLE_TOLERANCE)
