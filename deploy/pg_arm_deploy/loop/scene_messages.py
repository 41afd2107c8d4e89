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
NEAR_GOAL = 0.01  # m; a shape this near to a goal leaves no room for any tool


def require_free_start(surroundings: Surroundings, probe: ToolProbe, position: Array) -> None:
    """Refuse an arm at `position` that is inside a shape, or whose carried part is."""
    if surroundings.scene is None:
        return

    def is_inside(goal: Goal) -> bool:
        return probe.room(position, goal) < min(in_bare_cell, 0) - MAX_START_DEPTH

    in_bare_cell, whole = probe.room(position, Goal(shapes=())), surroundings.around(Goal())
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
    """`cause` in words, with the shape that the goal lies in or on, if there is one."""
    is_collision = cause in (Cause.GOAL_COLLIDES, Cause.COLLISION) and goal.goal_joints is None
    if not (is_collision and surroundings.scene and surroundings.guarded.shapes):
        return cause.in_words()
    scene = surroundings.guarded
    distances = signed_distances(scene.rows(), np.array(goal.goal_position, ndmin=2))
    if distances.min() > NEAR_GOAL:
        return cause.in_words()
    name = scene.row_names()[int(distances.argmin())]
    return f"{cause.in_words()} (the goal is at {name!r}; to grasp that, use pick_up or touch)"
