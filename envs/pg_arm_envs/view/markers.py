"""The goal, its frame and its path, as rows of shapes to draw."""

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.shape_rows import Kind
from pg_arm_envs.sim.bullet.shape_bodies import Colour
from pg_arm_envs.sim.scene import sphere_rows
from pg_arm_envs.view.render_state import RenderState

GOAL_COLOUR, PATH_COLOUR = (0.9, 0.15, 0.15, 1.0), (0.95, 0.65, 0.1, 1.0)
AXIS_COLOURS = ((0.95, 0.3, 0.1, 1.0), (0.5, 0.75, 0.1, 1.0), (0.1, 0.3, 0.95, 1.0))
GOAL_RADIUS, DOT_RADIUS, AXIS_LENGTH, AXIS_WIDTH = 0.02, 0.008, 0.16, 0.01  # of the reach


def goal_markers(state: RenderState, reach: float) -> list[tuple[Array, Colour]]:
    """Each as a row (11,) in the root frame, and its colour."""
    if not state.goal:
        return []
    point, turn = state.goal["goal_position"], state.goal.get("goal_orientation", 0)
    balls = [(point, GOAL_RADIUS, GOAL_COLOUR), *((x, DOT_RADIUS, PATH_COLOUR) for x in state.path)]
    markers: list[tuple[Array, Colour]] = [
        (sphere_rows(np.append(centre, radius * reach)), colour) for centre, radius, colour in balls
    ]
    if np.any(turn):  # Zeros ask for any orientation.
        rotation = Rotation.from_quat(np.array(turn, float))
        for along, colour in zip(AXIS_LENGTH * reach * np.eye(3), AXIS_COLOURS, strict=True):
            centre, size = point + rotation.apply(along / 2), along + AXIS_WIDTH * reach
            markers.append((np.array([Kind.BOX, *centre, *rotation.as_quat(), *size]), colour))
    return markers
