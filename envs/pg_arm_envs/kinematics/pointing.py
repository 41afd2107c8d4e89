"""The direction in which an arm's tool points: the one in which it would go into a hole."""

import numpy as np

from pg_arm_assets.description import Description
from pg_arm_deploy.base.arrays import Array, float32

MIN_TOOL_LENGTH = 0.02  # m from the last joint; any shorter says nothing of a direction


def pointing_axis(description: Description) -> Array:
    """A unit vector in the tool's frame, (3, 1): from the last joint to the tool, or else along
    that joint's axis, away from the joint before it."""
    joint, tool = description.moving_joints[description.tool_segment - 1], description.tool
    axis = tool[:3, 3]
    if np.linalg.norm(axis) < MIN_TOOL_LENGTH:
        outward = joint.origin[:3, 3] @ joint.origin[:3, :3] @ joint.axis
        axis = np.copysign(1, outward + 1e-9) * np.asarray(joint.axis)
    return float32((tool[:3, :3].T @ axis)[:, None] / np.linalg.norm(axis))
