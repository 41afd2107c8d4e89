"""What an arm is asked to do, checked before it reaches the graph."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError

MAX_GOAL = 100.0  # m
ANGLE_TOLERANCE = math.radians(1)
MIN_QUATERNION = 1e-6


class Goal(NamedTuple):
    """In the URDF's root frame; the fields are named as the exported file's inputs.

    Attributes:
        goal_position: x, y, z [m].
        goal_orientation: A quaternion x, y, z, w, for the tasks `pose` and `axis`.
        obstacles: Rows of x, y, z and radius [m], for the task `obstacles`.
    """

    goal_position: ArrayLike
    goal_orientation: ArrayLike | None = None
    obstacles: ArrayLike | None = None


def checked_goal(
    goal: Goal, shapes: Mapping[str, tuple[int, ...]], task: str, arms: int
) -> dict[str, Array]:
    """`goal` as the float32 inputs that `shapes` names. Each part is for one arm or for all."""
    for name, value in goal._asdict().items():
        if (value is None) == (name in shapes):
            problem = "needs" if value is None else "does not use"
            hint = " For none, give an empty list." * (value is None and name == "obstacles")
            raise PgArmError(f"This policy's task is '{task}', which {problem} {name}.{hint}")
    inputs = {"goal_position": checked("goal_position", goal.goal_position, 3, MAX_GOAL)}
    if goal.goal_orientation is not None:
        inputs["goal_orientation"] = _checked_quaternion(goal.goal_orientation)
    if goal.obstacles is not None:
        inputs["obstacles"] = _checked_obstacles(goal.obstacles, shapes["obstacles"][0])
    for name, values in inputs.items():
        if len(values) != arms:
            require(len(values) == 1, f"The batch size of {name}", len(values), f"1 or {arms}")
            inputs[name] = values.repeat(arms, axis=0)
    return inputs


def checked(name: str, values: ArrayLike, width: int, bound: float) -> Array:
    """One row of `width` finite numbers, or a batch of them, as (batch, width) float32."""
    array = _numbers(name, values, 2)
    if array.ndim != 2 or array.shape[1] != width or not array.size:
        raise PgArmError(f"{name} needs {width} numbers; its shape is {np.shape(values)}.")
    if not np.abs(array).max() <= bound:
        raise PgArmError(f"{name} must be finite and within ±{bound:g}; got {array.squeeze()}.")
    return array.astype(np.float32)


def _numbers(name: str, values: ArrayLike, axes: int) -> Array:
    try:
        return np.array(values, float, ndmin=axes)
    except (TypeError, ValueError):
        raise PgArmError(f"{name} is not an array of numbers: {values!r:.200}.") from None


def _checked_quaternion(values: ArrayLike) -> Array:
    quaternion = checked("goal_orientation", values, 4, 1e6)
    if np.abs(quaternion).max(axis=1).min() < MIN_QUATERNION:
        raise PgArmError("goal_orientation is a zero quaternion. No turn at all is 0 0 0 1.")
    return quaternion


def _checked_obstacles(values: ArrayLike, most: int) -> Array:
    """Padded with unused rows."""
    given = _numbers("obstacles", values, 3)
    padded = np.zeros((max(len(given), 1), most, 4), np.float32)
    if not given.size:
        return padded
    if given.ndim != 3 or given.shape[2] != 4:
        shape = np.shape(values)
        raise PgArmError(f"obstacles needs rows of x, y, z and radius; its shape is {shape}.")
    if given.shape[1] > most:
        raise PgArmError(
            f"There are {given.shape[1]} obstacles, and this policy takes {most}. "
            "Train it with a larger sim.max_obstacles."
        )
    padded[:, : given.shape[1]] = checked("obstacles", given.reshape(-1, 4), 4, MAX_GOAL).reshape(
        given.shape
    )
    if given[..., 3].min() < 0:
        raise PgArmError(f"An obstacle's radius is negative: {given[..., 3].min():g}.")
    return padded
