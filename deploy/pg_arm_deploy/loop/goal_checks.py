"""Refusing a goal that the policy cannot take, or that is far out of the arm's reach."""

import copy
import math
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.inputs import Goal

GoalLike: TypeAlias = Goal | ArrayLike
FAR = 1.5  # reaches. A nearer goal may be a near miss, which ends blocked; this one is a mistake.


def checked_copy(controller: Controller, given: GoalLike, obstacles: ArrayLike | None) -> Goal:
    """A copy that the caller can no longer change. It is checked among `obstacles`, if it names
    none, but does not take them on."""
    goal = given if isinstance(given, Goal) else Goal(given)
    inputs = controller.checked(among(goal, obstacles))
    return Goal(
        **{
            name: inputs[name][0] if name in inputs and np.ndim(value) else copy.copy(value)
            for name, value in goal._asdict().items()
        }
    )


def among(goal: Goal, obstacles: ArrayLike | None) -> Goal:
    return goal._replace(obstacles=obstacles) if goal.obstacles is None else goal


def require_near(goal: Goal, reach: float) -> None:
    point = np.ravel(goal.goal_position if goal.goal_position is not None else 0)
    if (distance := math.hypot(*point)) > FAR * reach:
        raise PgArmError(
            f"The goal {' '.join(f'{x:g}' for x in point)} is {distance:.3g} m from the origin, "
            f"and the arm reaches about {reach:.2f} m. Goals are in metres."
        )
