"""The exported file's inputs, besides the reading and the state, and the checks on them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError

MAX_GOAL = 100.0  # m
MAX_READING = 1e4  # rad or m
MIN_QUATERNION = 1e-6
MIN_TOOL_SPEED = 0.001  # m/s; any slower could not be told from a stall
Shape = tuple[int, ...]


class Goal(NamedTuple):
    """In the URDF's root frame; the fields are named as the exported file's inputs.

    Attributes:
        goal_position: x, y, z [m].
        goal_orientation: A quaternion x, y, z, w, for the tasks `pose` and `axis`.
        obstacles: Rows of x, y, z and radius [m], for a file that was trained among spheres.
        straight: Keep the tool on the straight line to the goal, and turn it evenly.
        tool_speed: The most that a straight move may go [m/s].
        goal_joints: Joint angles to go to, in place of a position and an orientation.
    """

    goal_position: ArrayLike | None = None
    goal_orientation: ArrayLike | None = None
    obstacles: ArrayLike | None = None
    straight: ArrayLike | None = None
    tool_speed: ArrayLike | None = None
    goal_joints: ArrayLike | None = None


class Input(NamedTuple):
    """One input of the file.

    Attributes:
        describes: An `option` may be left out of any call, and is then zeros.
        shape: Without the batch axis. N is the number of joints, and K that of the spheres.
        check: From its name, what a user gave and the shape, to a float32 batch.
        flag: What gives it on the command line; None if the runtime fills it in.
    """

    describes: Literal["goal", "scene", "option"]
    shape: tuple[int | Literal["N", "K"], ...]
    check: Callable[[str, ArrayLike, Shape], Array]
    flag: str | None


def input_shapes(names: Iterable[str], joints: int, spheres: int) -> dict[str, Shape]:
    sizes: dict[int | str, int] = {"N": joints, "K": spheres}
    return {n: tuple(sizes[s] if s in sizes else int(s) for s in INPUTS[n].shape) for n in names}


def checked_goal(goal: Goal, shapes: Mapping[str, Shape], task: str, arms: int) -> dict[str, Array]:
    """`goal` as the float32 inputs that `shapes` names. Each part is for one arm or for all."""
    inputs = {}
    for name, value in zip(Goal._fields, goal, strict=True):
        kind = INPUTS[name]
        if value is None:
            if name in shapes and kind.describes != "option":
                hint = " For none, give an empty list." * (kind.describes == "scene")
                raise PgArmError(f"This policy's task is '{task}', which needs {name}.{hint}")
        elif name in shapes:
            inputs[name] = values = kind.check(name, value, shapes[name])
            if len(values) != arms:
                require(len(values) == 1, f"The batch size of {name}", len(values), f"1 or {arms}")
                inputs[name] = values.repeat(arms, axis=0)
        elif kind.describes != "option":
            raise PgArmError(f"This policy's task is '{task}', which does not use {name}.")
        elif name == "goal_joints" or np.any(value):
            raise PgArmError(f"This file has no input {name}. Write it anew with `pg-arm export`.")
    straight = inputs.get("straight", 0)
    if "tool_speed" in inputs and np.any((inputs["tool_speed"] > 0) & (straight == 0)):
        raise PgArmError("tool_speed is for a straight move. Slow a free one with speed.")
    if "goal_joints" in inputs and np.any(straight):
        raise PgArmError("A move to joint angles cannot be straight. Give the tool's pose instead.")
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


def _checked_vector(name: str, values: ArrayLike, shape: Shape) -> Array:
    return checked(name, values, shape[0], MAX_GOAL)


def _checked_switch(name: str, values: ArrayLike, shape: Shape) -> Array:
    switch = checked(name, _numbers(name, values, 1).reshape(-1, 1), 1, MAX_GOAL)
    require(bool(np.all((switch == 0) | (switch == 1))), name, values, "true or false")
    return switch


def _checked_speed(name: str, values: ArrayLike, shape: Shape) -> Array:
    speed = checked(name, _numbers(name, values, 1).reshape(-1, 1), 1, MAX_GOAL)
    holds = bool(np.all((speed == 0) | (speed >= MIN_TOOL_SPEED)))
    require(holds, name, values, f"at least {MIN_TOOL_SPEED} m/s, or 0 for no cap")
    return speed


def _checked_quaternion(name: str, values: ArrayLike, shape: Shape) -> Array:
    quaternion = checked(name, values, 4, 1e6)
    if np.abs(quaternion).max(axis=1).min() < MIN_QUATERNION:
        raise PgArmError("goal_orientation is a zero quaternion. No turn at all is 0 0 0 1.")
    return quaternion


def _checked_obstacles(name: str, values: ArrayLike, shape: Shape) -> Array:
    """Padded with unused rows."""
    given, most = _numbers(name, values, 3), shape[0]
    padded = np.zeros((max(len(given), 1), most, 4), np.float32)
    if not given.size:
        return padded
    if given.ndim != 3 or given.shape[2] != 4:
        found = np.shape(values)
        raise PgArmError(f"{name} needs rows of x, y, z and radius; its shape is {found}.")
    if given.shape[1] > most:
        raise PgArmError(
            f"There are {given.shape[1]} obstacles, and this policy takes {most}. "
            "Train it with a larger sim.max_obstacles."
        )
    padded[:, : given.shape[1]] = checked(name, given.reshape(-1, 4), 4, MAX_GOAL).reshape(
        given.shape
    )
    if given[..., 3].min() < 0:
        raise PgArmError(f"An obstacle's radius is negative: {given[..., 3].min():g}.")
    return padded


INPUTS = {
    "goal_position": Input("goal", (3,), _checked_vector, "--goal"),
    "goal_orientation": Input("goal", (4,), _checked_quaternion, "--orientation"),
    "obstacles": Input("scene", ("K", 4), _checked_obstacles, "--obstacles"),
    "straight": Input("option", (1,), _checked_switch, "--straight"),
    "tool_speed": Input("option", (1,), _checked_speed, "--tool-speed"),
    "goal_joints": Input("option", ("N",), _checked_vector, "--joints"),
    "to_joints": Input("option", (1,), _checked_switch, None),
}
OPTIONS = [name for name, kind in INPUTS.items() if kind.describes == "option"]
