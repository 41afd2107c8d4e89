"""What there is to draw of one arm at one tick."""

from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.inputs import INPUTS, OPTIONS
from pg_arm_envs.tasks.protocol import EpisodeSpecs, Goal, Task

PATH_SECONDS, PATH_POINTS = 3.0, 16


class RenderState(NamedTuple):
    """Nothing here has a batch axis. `path` (points, 3) is where a moving goal is about to go."""

    position: Array
    tool: Array
    goal: Goal
    path: Array
    caption: str

    @classmethod
    def of(cls, task: Task, position: Array, case: EpisodeSpecs, seconds: float) -> "RenderState":
        """`case` is a batch of one. If it holds a goal's own inputs, that goal stands still."""
        goal, path = case, np.zeros((0, 3))
        if "goal_position" not in case:
            goal = task.goal_at(case, np.full(1, seconds))
            times = seconds + np.linspace(0, PATH_SECONDS, PATH_POINTS)
            path = task.goal_at(case, times)["goal_position"]
        posture = task.kinematics.forward(float32(position[None]))
        error, angle = (float(miss[0, 0]) for miss in task.miss(posture, goal))
        caption = f"error {1e3 * error:.2f} mm"
        caption += f", {np.degrees(angle):.2f} deg" * ("goal_orientation" in goal)
        shown = {name: goal[name][0] for name in INPUTS if name in goal and name not in OPTIONS}
        return cls(position, posture.tool_position[0, :, 0], shown, path, caption)
