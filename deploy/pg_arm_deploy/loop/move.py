"""One step of a program, once it has been checked."""

from collections.abc import Callable
from typing import NamedTuple

from pg_arm_deploy.inputs import Goal
from pg_arm_deploy.loop.waypoint import GoalLike


class Move(NamedTuple):
    """A checked `Waypoint`, which the caller can no longer change.

    Attributes:
        gripper: None also if the program has just asked for the same opening.
        source: The function of the seconds run that gives it anew at each tick, if one does.
    """

    goal: Goal
    speed: float = 1.0
    blend: float = 0.0
    gripper: float | None = None
    wait: float = 0.0
    name: str = ""
    touch: str | None = None
    pick_up: str | None = None
    put_down: bool = False
    source: Callable[[float], GoalLike] | None = None
