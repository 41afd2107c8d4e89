"""Reaching: bring the tool point to a goal point, in any orientation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.arrays import Array, Tensor, float32, namespace
from pg_arm_envs.arm import Arm, joint_units
from pg_arm_envs.control.kinematics import Posture, least_squares_step
from pg_arm_envs.control.vectors import Vectors, length
from pg_arm_envs.survey.poses import Poses

DAMPING = 0.05  # of the reach
FINE_ERROR = 2e-4  # m; an episode is won at this error, well inside the promised millimetre
TINY = 1e-9
MIN_LEVERAGE = 0.3  # towards a singularity the least-squares step vanishes; this keeps a way out
LIMIT_ZONE = 0.2  # of half a joint's range


class Aim(NamedTuple):
    """What a task makes of the arm's posture and its goal.

    Attributes:
        error: The distance left, (batch, 1) [m].
        joint_distance: About how far the joints have to go, (batch, 1), in joint units.
        parts: The task's parts of the observation, by name, each (batch, width).
    """

    error: Tensor
    joint_distance: Tensor
    parts: dict[str, Tensor]


@dataclass(frozen=True)
class Reach:
    reach: float
    units: Tensor
    damping: Tensor
    vectors: Vectors

    @classmethod
    def of(cls, arm: Arm) -> "Reach":
        units = joint_units(arm.description, arm.reach) / arm.reach
        return cls(arm.reach, float32(units), float32(DAMPING**2 * np.eye(3)), Vectors())

    def aim(self, posture: Posture, goal: Tensor, off_centre: Tensor) -> Aim:
        """`off_centre` (batch, joints) runs from -1 at a joint's lower limit to 1 at its upper."""
        xp = namespace(goal)
        tool, goal = posture.tool * (1 / self.reach), goal[:, :, None] * (1 / self.reach)
        offset = goal - tool
        error = length(offset)
        direction = offset / (error + TINY)
        jacobian = posture.jacobian * self.units

        step = least_squares_step(self.vectors, jacobian, direction, self.damping)
        leverage = length(step) + MIN_LEVERAGE
        # Again, with each joint that the step would push into its limit faded out.
        room_ahead = 1 - xp.where(step > 0, off_centre, -off_centre)
        freedom = xp.clip(room_ahead * (1 / LIMIT_ZONE), 0.0, 1.0)
        free_jacobian = jacobian * freedom[:, None, :]
        free_step = freedom * least_squares_step(
            self.vectors, free_jacobian, direction, self.damping
        )

        # The angle about each joint's axis from the tool round to the goal.
        goal_jacobian = jacobian + self.vectors.cross(posture.spin, offset)
        sine, cosine = xp.sum(jacobian * offset, axis=1), xp.sum(jacobian * goal_jacobian, axis=1)
        swing_size = xp.sqrt(sine * sine + cosine * cosine) + 0.01

        error = error[:, 0]
        parts = {
            "tool_position": tool[:, :, 0],
            "goal_position": goal[:, :, 0],
            "goal_direction": direction[:, :, 0],
            "log_error": 0.25 * xp.log(error + 1e-3) + 1,
            "least_squares_direction": 2 * step / leverage,
            "log_leverage": xp.log(leverage),
            "free_direction": 2 * free_step / (length(free_step) + MIN_LEVERAGE),
            "swing_sine": sine / swing_size,
            "swing_cosine": cosine / swing_size,
        }
        return Aim(error * self.reach, error * leverage, parts)

    def cost(self, error: Array) -> Array:
        """Falls steadily far from the goal, and near it by as much for each halving."""
        return 0.5 * np.log(error + FINE_ERROR) + 5 * error / self.reach


def draw_goals(arm: Arm, poses: Poses, rng: np.random.Generator, count: int) -> Array:
    """Reachable goals (count, 3): in the cell's goal region, or wherever the tool can be."""
    if arm.goals is not None:
        return arm.goals[rng.integers(len(arm.goals), size=count)]
    return poses.kinematics.tool_position(poses.draw(rng, count))
