"""Telling the user which shape is the trouble."""

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.inputs import Goal
from pg_arm_deploy.loop.surroundings import Surroundings
from pg_arm_deploy.loop.tool_probe import ToolProbe
from pg_arm_deploy.scene.distances import signed_distances
from pg_arm_deploy.signals import Cause

MAX_START_DEPTH = 0.01  # m past the guard's margin. From less deep, the arm backs out by itself.
SEARCH_TICKS = 8  # in which the guard finds its true distances to the cell
NEAR_GOAL = 0.005  # m; a shape this near to a goal leaves no room for any tool


def require_free_start(surroundings: Surroundings, probe: ToolProbe, position: Array) -> None:
    """Refuse an arm at `position` that is inside a shape, or whose carried part is."""
    if surroundings.scene is None:
        return

    def is_inside(goal: Goal) -> bool:
        return probe.room(position, goal) < min(in_bare_cell, 0) - MAX_START_DEPTH

    in_bare_cell = probe.room(position, Goal(shapes=()), SEARCH_TICKS)
    whole = surroundings.around(Goal())
    if not is_inside(whole):
        return
    scene = surroundings.guarded
    suspects = {repr(name): Goal(shapes=shape.rows) for name, shape in scene.shapes.items()}
    suspects["an obstacle"] = Goal(shapes=(), obstacles=whole.obstacles)
    if names := [name for name, goal in suspects.items() if is_inside(goal)]:
        raise PgArmError(
            f"The arm starts inside {' and '.join(names)}. Check the scene's positions and sizes, "
            "which are in metres, in the URDF's root frame. If the gripper is around a part, "
            "begin with a straight move that names it in touch."
        )
    if is_inside(Goal(shapes=(), carried=whole.carried)):
        names = ["the arm's cell"]
    else:
        names = [
            n for n, goal in suspects.items() if is_inside(goal._replace(carried=whole.carried))
        ]
    raise PgArmError(
        f"The carried part {scene.carried_name!r} starts inside {' and '.join(names)}. "
        "Check its position, which is in the tool's frame, and its size."
    )


def why_blocked(cause: Cause, goal: Goal, surroundings: Surroundings) -> str:
    """`cause` in words or, where a shape surely is the cause, that shape and the remedy."""
    if surroundings.scene is None:
        return cause.in_words()
    if surroundings.contact and not surroundings.allows_contact:
        names = " and ".join(map(repr, sorted(surroundings.contact)))
        return f"{names} is still in contact, which only a straight move can leave"
    scene = surroundings.guarded
    if goal.goal_joints is None and scene.shapes:
        distances = signed_distances(scene.rows(), np.array(goal.goal_position, ndmin=2))
        if distances.min() < NEAR_GOAL:
            name = scene.row_names()[int(distances.argmin())]
            return f"the goal is in or on {name!r}; to grasp that, name it in pick_up or touch"
    return cause.in_words()
