"""What there is to draw of one arm at one tick."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.inputs import INPUTS, OPTIONS
from pg_arm_deploy.scene import Pose
from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION, SIZE, WIDTH
from pg_arm_envs.env.sampler import inputs_at
from pg_arm_envs.sim.bullet.shape_bodies import Colour
from pg_arm_envs.sim.scene import scene_of
from pg_arm_envs.tasks.protocol import EpisodeSpecs, Goal, Task

PATH_SECONDS, PATH_POINTS = 3.0, 16
# A shape lets through some of what is behind it, as a shelf would often hide the hand.
SHAPE_COLOUR, CARRIED_COLOUR = (0.55, 0.4, 0.8, 0.7), (0.1, 0.7, 0.8, 1.0)


class RenderState(NamedTuple):
    """Nothing here has a batch axis, and all of it is in the root frame.

    Attributes:
        position: Of the controlled joints.
        tool: The tool point, (3,) [m].
        goal: The file's inputs for the goal and the scene. Without any, no goal is marked.
        path: Where a moving goal is about to go, (points, 3) [m].
        shapes: The scene's shapes and the carried part, (count, 11), and each one's `colours`.
        has_jumped: Whether the arm was put here, so that its trail begins anew.
    """

    position: Array
    tool: Array
    goal: Goal
    caption: str
    path: Array = np.zeros((0, 3))
    shapes: Array = np.zeros((0, WIDTH))
    colours: Sequence[Colour] = ()
    has_jumped: bool = False

    @classmethod
    def of_episode(
        cls, task: Task, position: Array, specs: EpisodeSpecs, seconds: float
    ) -> "RenderState":
        """At `seconds` into the one episode of `specs`."""
        state = cls.of_inputs(task, position, inputs_at(task, specs, np.full(1, seconds)))
        times = seconds + np.linspace(0, PATH_SECONDS, PATH_POINTS)
        repeated = {name: column.repeat(PATH_POINTS, axis=0) for name, column in specs.items()}
        path = task.goal_at(repeated, times)["goal_position"]
        is_moving = np.ptp(path, axis=0).any()
        return state._replace(path=path if is_moving else state.path, has_jumped=not seconds)

    @classmethod
    def of_inputs(cls, task: Task, position: Array, inputs: Goal) -> "RenderState":
        """`inputs` are the file's, for a batch of one."""
        kinematic = task.kinematics.forward(float32(position[None]))
        error, angle = (float(miss[0, 0]) for miss in task.miss(kinematic, inputs))
        caption = f"error {1e3 * error:.2f} mm"
        if np.any(inputs.get("goal_orientation", 0)):
            caption += f", {np.degrees(angle):.2f} deg"
        goal = {name: inputs[name][0] for name in INPUTS if name in inputs and name not in OPTIONS}

        tool, ((shapes,), (carried,)) = kinematic.tool_position[0, :, 0], scene_of(inputs)
        shapes = shapes[shapes[:, KIND] > 0]
        colours = len(shapes) * [SHAPE_COLOUR]
        if carried[KIND]:
            turn = Rotation.from_matrix(kinematic.tool_rotation[0]).as_quat()
            held = Pose(tuple(carried[CENTRE]), tuple(carried[QUATERNION]))
            centre, quaternion = Pose(tuple(tool), tuple(turn)).compose(held)
            shapes = np.vstack([shapes, [carried[KIND], *centre, *quaternion, *carried[SIZE]]])
            colours.append(CARRIED_COLOUR)
        return cls(position, tool, goal, caption, shapes=shapes, colours=colours)
