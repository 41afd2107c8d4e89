"""A position and the direction of the tool's z axis, for an arm with fewer than six joints."""

from dataclasses import dataclass
from typing import ClassVar

from pg_arm_deploy.base.arrays import Tensor, namespace
from pg_arm_envs.kinematics.forward import KinematicState
from pg_arm_envs.tasks.pose import Pose


@dataclass(frozen=True)
class Axis(Pose):
    first_axis: ClassVar[int] = 2

    def angular_jacobian(self, kinematic: KinematicState) -> Tensor:
        axis = kinematic.tool_rotation[:, :, 2:]
        return kinematic.angular_jacobian - axis * (
            namespace(axis).matrix_transpose(axis) @ kinematic.angular_jacobian
        )
