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

    def aim(self, posture: Posture, goal: Tensor, freedom: Tensor) -> Aim:
        xp = namespace(goal)
        tool = posture.tool[:, :, 0]
        offset = goal - tool
        error = length(offset)
        direction = offset / (error + TINY)
        jacobian = posture.jacobian * self.units
        step = least_squares_step(self.vectors, jacobian, direction[:, :, None], self.damping)
        # Towards a singularity the step vanishes; the floor keeps the arm able to leave it.
        leverage = length(step) + 0.3
        relative_error = error * (1 / self.reach)
        parts = {
            "tool_position": tool * (1 / self.reach),
            "goal_position": goal * (1 / self.reach),
            "goal_direction": direction,
            "log_error": 0.25 * xp.log(relative_error + 1e-3) + 1,
            "least_squares_direction": step / (0.5 * leverage),
            "log_leverage": xp.log(leverage),
        }
        return Aim(error, relative_error * leverage, parts)

    def cost(self, error: Array) -> Array:
        """Falls steadily far from the goal, and by as much for each halving of the error near it."""
        return 0.5 * np.log(error + FINE_ERROR) + 5 * error / self.reach


def draw_goals(arm: Arm, poses: Poses, rng: np.random.Generator, count: int) -> Array:
    """Reachable goals (count, 3): in the cell's goal region, or wherever the tool can be."""
    if arm.goals is not None:
        return arm.goals[rng.integers(len(arm.goals), size=count)]
    return poses.kinematics.tool_position(poses.draw(rng, count))
