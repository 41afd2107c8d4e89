"""The exported file's inputs, besides the reading and the state, and the checks on them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.input_checks import MAX_GOAL as MAX_GOAL
from pg_arm_deploy.input_checks import MAX_READING as MAX_READING
from pg_arm_deploy.input_checks import MIN_QUATERNION as MIN_QUATERNION
from pg_arm_deploy.input_checks import (
    Dimensions,
    checked_carried,
    checked_obstacles,
    checked_quaternion,
    checked_shapes,
    checked_speed,
    checked_switch,
    checked_vector,
    with_spheres,
    zero_quaternion,
)
from pg_arm_deploy.input_checks import checked as checked
from pg_arm_deploy.shape_rows import WIDTH


class Goal(NamedTuple):
    """In the URDF's root frame; the fields are named as the exported file's inputs.

    Attributes:
        goal_position: x, y, z [m].
        goal_orientation: A quaternion x, y, z, w, for the tasks `pose`, `axis` and `scene`.
            A scene file takes none, or all zeros, for any orientation.
        obstacles: Rows of x, y, z and radius [m], for a file that was trained among spheres.
            A scene file adds them to its shapes.
        straight: Keep the tool on the straight line to the goal, and turn it evenly.
        tool_speed: The most that a straight move may go [m/s].
        goal_joints: Joint angles to go to, in place of a position and an orientation.
        shapes: For a scene file: rows of 11 numbers, as `Scene.rows` gives them.
        carried: Likewise one row, in the tool's frame, for a part in the gripper.
    """

    goal_position: ArrayLike | None = None
    goal_orientation: ArrayLike | None = None
    obstacles: ArrayLike | None = None
    straight: ArrayLike | None = None
    tool_speed: ArrayLike | None = None
    goal_joints: ArrayLike | None = None
    shapes: ArrayLike | None = None
    carried: ArrayLike | None = None


class Input(NamedTuple):
    """One input of the file.

    Attributes:
        describes: An `option` may be left out of any call, and is then zeros.
        shape: Without the batch axis. N is the number of joints, and K that of the rows.
        check: From its name, what a user gave and the shape, to a float32 batch.
        flag: What gives it on the command line; None if the runtime fills it in.
    """

    describes: Literal["goal", "scene", "option"]
    shape: tuple[int | Literal["N", "K"], ...]
    check: Callable[[str, ArrayLike, Dimensions], Array]
    flag: str | None


def input_shapes(names: Iterable[str], joints: int, rows: int) -> dict[str, Dimensions]:
    sizes: dict[int | str, int] = {"N": joints, "K": rows}
    return {n: tuple(sizes[s] if s in sizes else int(s) for s in INPUTS[n].shape) for n in names}


def checked_goal(
    goal: Goal, shapes: Mapping[str, Dimensions], task: str, arms: int
) -> dict[str, Array]:
    """`goal` as the float32 inputs that `shapes` names. Each part is for one arm or for all."""
    inputs = {}
    if "shapes" in shapes:
        goal = _for_scene_file(goal)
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
    needs_turn = "goal_orientation" in inputs and "shapes" not in inputs
    if needs_turn and not inputs["goal_orientation"].any(axis=1).all():
        raise zero_quaternion("goal_orientation")
    straight = inputs.get("straight", 0)
    if "tool_speed" in inputs and np.any((inputs["tool_speed"] > 0) & (straight == 0)):
        raise PgArmError("tool_speed is for a straight move. Slow a free one with speed.")
    if "goal_joints" in inputs and np.any(straight):
        raise PgArmError("A move to joint angles cannot be straight. Give the tool's pose instead.")
    return inputs


def _for_scene_file(goal: Goal) -> Goal:
    """It needs no orientation and no carried part, and takes spheres as shapes."""
    return goal._replace(
        goal_orientation=np.zeros(4) if goal.goal_orientation is None else goal.goal_orientation,
        obstacles=None,
        shapes=goal.shapes if goal.obstacles is None else with_spheres(goal.shapes, goal.obstacles),
        carried=np.zeros(WIDTH) if goal.carried is None else goal.carried,
    )


INPUTS = {
    "goal_position": Input("goal", (3,), checked_vector, "--goal"),
    "goal_orientation": Input("goal", (4,), checked_quaternion, "--orientation"),
    "obstacles": Input("scene", ("K", 4), checked_obstacles, "--obstacles"),
    "shapes": Input("scene", ("K", WIDTH), checked_shapes, "--scene"),
    "carried": Input("scene", (WIDTH,), checked_carried, "--scene"),
    "straight": Input("option", (1,), checked_switch, "--straight"),
    "tool_speed": Input("option", (1,), checked_speed, "--tool-speed"),
    "goal_joints": Input("option", ("N",), checked_vector, "--joints"),
    "to_joints": Input("option", (1,), checked_switch, None),
}
OPTIONS = [name for name, kind in INPUTS.items() if kind.describes == "option"]
