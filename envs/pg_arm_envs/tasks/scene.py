"""One task for any cell: a point or a pose, still or moving, among shapes given at run time."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pg_arm_deploy.base.arrays import Array, Tensor, as_float, namespace
from pg_arm_envs.kinematics.forward import KinematicState
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.tasks.pose import Pose
from pg_arm_envs.tasks.protocol import EpisodeSpecs, Goal, Sampler
from pg_arm_envs.tasks.track import Track


@dataclass(frozen=True)
class Scene(Track, Pose):
    """An orientation of zeros asks for none."""

    tolerance: ClassVar[float] = Pose.tolerance
    moving: ClassVar[bool] = False
    among_shapes: ClassVar[bool] = True
    budget_factor: ClassVar[float] = 70.0

    def residual(self, kinematic: KinematicState, goal: Goal) -> tuple[Tensor, Tensor]:
        (jacobian, residual), xp = super().residual(kinematic, goal), namespace(kinematic.frames)
        turning = jacobian[:, 3:] * _is_oriented(goal)[:, :, None]
        return xp.concat([jacobian[:, :3], turning], axis=1), residual

    def miss(self, kinematic: KinematicState, goal: Goal) -> tuple[Tensor, Tensor]:
        distance, angle = super().miss(kinematic, goal)
        return distance, angle * _is_oriented(goal)

    def draw(self, sampler: Sampler, rng: np.random.Generator, starts: Array) -> EpisodeSpecs:
        return Pose.draw(self, sampler, rng, starts)

    def goal_at(self, specs: EpisodeSpecs, seconds: Array) -> Goal:
        return Pose.goal_at(self, specs, seconds)


def _is_oriented(goal: Goal) -> Tensor:
    return as_float(length(goal["goal_orientation"]) > 0)
