"""A full pose: the tool's position and its orientation."""

from dataclasses import dataclass
from typing import ClassVar

from scipy.spatial.transform import Rotation

from pg_arm_deploy.base.arrays import Tensor, namespace
from pg_arm_envs.kinematics.forward import KinematicState
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.tasks.protocol import Goal
from pg_arm_envs.tasks.reach import Reach

RADIAN = 0.25  # reaches that an angle of one radian counts as


@dataclass(frozen=True)
class Pose(Reach):
    inputs: ClassVar[tuple[str, ...]] = ("goal_position", "goal_orientation")
    budget_factor: ClassVar[float] = 2.0
    homing: ClassVar[float] = 0.5  # With one spare joint at most, that costs little.
    ik_seeds: ClassVar[int] = 8192
    first_axis: ClassVar[int] = 0  # of the tool's x, y and z that count

    def goal_axes(self, goal: Goal) -> Tensor:
        """Side by side, (batch, 3, axes)."""
        return self.kinematics.vectors.rotation(goal["goal_orientation"])[:, :, self.first_axis :]

    def goal_of(self, kinematic: KinematicState) -> Goal:
        quaternion = Rotation.from_matrix(kinematic.tool_rotation).as_quat()
        return super().goal_of(kinematic) | {"goal_orientation": quaternion}

    def features(self, goal: Goal) -> Tensor:
        axes = self.goal_axes(goal)
        xp = namespace(axes)
        flat = xp.reshape(axes, (-1, 3 * (3 - self.first_axis)))
        return xp.concat([super().features(goal), RADIAN * flat], axis=1)

    def turn(self, kinematic: KinematicState, goal: Goal) -> tuple[Tensor, Tensor]:
        """The axis (batch, 3, 1) and the angle (batch, 1, 1) [rad] from the tool to the goal."""
        axes, wanted = kinematic.tool_rotation[:, :, self.first_axis :], self.goal_axes(goal)
        xp, share = namespace(axes), 1 if self.first_axis else 0.5
        axis = xp.sum(self.kinematics.vectors.cross(axes, wanted), axis=2, keepdims=True)
        chords = wanted - axes
        chord = xp.sqrt(share * xp.sum(chords * chords, axis=(1, 2), keepdims=True))
        return axis / (length(axis) + 1e-9), 2 * xp.asin(xp.clip(chord / 2, 0.0, 1.0))

    def angular_jacobian(self, kinematic: KinematicState) -> Tensor:
        """How each joint turns the axes that count, (batch, 3, joints)."""
        return kinematic.angular_jacobian

    def residual(self, kinematic: KinematicState, goal: Goal) -> tuple[Tensor, Tensor]:
        (jacobian, offset), (axis, angle) = (
            super().residual(kinematic, goal),
            self.turn(kinematic, goal),
        )
        concat, turning = namespace(axis).concat, self.angular_jacobian(kinematic) * self.units
        return concat([jacobian, RADIAN * turning], axis=1), concat(
            [offset, RADIAN * angle * axis], axis=1
        )

    def miss(self, kinematic: KinematicState, goal: Goal) -> tuple[Tensor, Tensor]:
        return super().miss(kinematic, goal)[0], self.turn(kinematic, goal)[1][:, 0]
