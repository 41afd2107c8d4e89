"""What the exported file reports of each tick, and what counts as being at the goal."""

import math
from typing import NamedTuple

from pg_arm_deploy.base.arrays import Array, Tensor

ANGLE_TOLERANCE = math.radians(1)


class Signals(NamedTuple):
    """The first columns of the file's state, each (batch,).

    Attributes:
        begun: 1 from the first tick on.
        error: From the tool, by the last reading, to its goal [m].
        angle: Likewise [rad]; 0 in a task with no orientation.
        blocked: 1 once the file has given the goal up, and holds still until it changes.
        vetoed: 1 if the collision guard braked in place of the last step.
        gap: The least room that the guard sees, beyond its margins [m].
    """

    begun: Array
    error: Array
    angle: Array
    blocked: Array
    vetoed: Array
    gap: Array


def within_tolerance(error: Tensor, angle: Tensor, tolerance: float, share: float = 1) -> Tensor:
    """Whether `error` [m] is within `share` of `tolerance`, and `angle` [rad] of a degree."""
    return (error <= share * tolerance) & (angle <= share * ANGLE_TOLERANCE)
