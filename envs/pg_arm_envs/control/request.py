"""The exported file's inputs, sorted into the goal, the scene and how to move."""

from typing import NamedTuple

from pg_arm_deploy.base.arrays import Tensor, namespace
from pg_arm_envs.collision.proximity import obstacles_in_order
from pg_arm_envs.collision.scenery import Scenery, Shapes
from pg_arm_envs.tasks.protocol import Goal, Task

Inputs = dict[str, Tensor]  # the exported file's, by name, but for the reading and the state


class Request(NamedTuple):
    """What is asked at this tick, a row an arm.

    Attributes:
        inputs: The goal, any spheres and the kind of move, side by side, to show any change.
        joints: Joint angles to go to, in the rows that `to_joints` (batch, 1) marks.
        straight: Marks the rows that move on a line, (batch, 1).
        tool_speed: The most for those, (batch, 1) [m/s]; 0 for no cap.
    """

    inputs: Tensor
    goal: Goal
    scenery: Scenery
    joints: Tensor
    to_joints: Tensor
    straight: Tensor
    tool_speed: Tensor

    @classmethod
    def of(
        cls, task: Task, goal: Goal, inputs: Inputs, reading: Tensor, shapes: Shapes
    ) -> "Request":
        """Optional inputs may be left out, or have one row for the whole batch."""
        xp, none = namespace(reading), 0 * reading
        names = ("to_joints", "straight", "tool_speed")
        to_joints, straight, speed = (inputs.get(name, 0) + none[:, :1] for name in names)
        joints, obstacles = inputs.get("goal_joints", 0) + none, none[:, :0]
        parts = [task.features(goal) * task.reach, joints, to_joints, straight]
        if "obstacles" in inputs:
            obstacles = obstacles_in_order(inputs["obstacles"])
            parts.append(xp.reshape(obstacles, (-1, 4 * int(obstacles.shape[1]))))
        on_line = (straight > 0) & (to_joints <= 0)
        scenery = Scenery(obstacles, shapes)
        return cls(xp.concat(parts, axis=1), goal, scenery, joints, to_joints > 0, on_line, speed)
