"""A full pose: the tool's position and its orientation."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_deploy.base.arrays import Array, Tensor, float32, namespace
from pg_arm_envs.ik.multi_start import SCOUTS, MultiStartIk
from pg_arm_envs.ik.seeds import IkSeeds
from pg_arm_envs.kinematics.forward import KinematicState
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import Aim, ArmState, Block, Goal
from pg_arm_envs.tasks.reach import Reach

RADIAN = 0.25  # reaches that an angle of one radian counts as
WAY_SHARE = 0.2  # reaches of error that a radian of the way there counts as


def _rotation_terms() -> Array:
    """A rotation matrix is linear in the products of its quaternion's entries: (16, 9)."""
    terms = np.zeros((4, 4, 3, 3))
    axes = np.eye(3)
    terms[:3, :3] = 2 * np.einsum("ai,bj->abij", axes, axes) - np.einsum("ab,ij->abij", axes, axes)
    terms[3, :3] = 2 * np.cross(axes[None], axes[:, None])
    terms[3, 3] = axes
    return float32(terms.reshape(16, 9))


@dataclass(frozen=True)
class Pose(Reach):
    inputs: ClassVar[tuple[str, ...]] = ("goal_position", "goal_orientation")
    effort: ClassVar[float] = 5.0
    first_axis: ClassVar[int] = 0  # of the tool's x, y and z that count

    rotation_terms: Tensor = field(default_factory=_rotation_terms)
    scouts: Any = None
    atlas: Any = None

    @classmethod
    def of(cls, arm: Arm, control_hz: float) -> Self:
        task = super().of(arm, control_hz)
        atlas = IkSeeds.of(arm, lambda posture: task.marks(task.goal_of(posture)))
        return replace(task, scouts=MultiStartIk.of(arm), atlas=atlas)

    @property
    def memory_size(self) -> int:
        return int(self.scouts.memory_size)

    def guided(self, aim: Aim, now: ArmState, goal: Goal, local_step: Tensor) -> Aim:
        """The scouts' way counts as error too: the tool can be close, and the arm still far."""
        xp, error = namespace(local_step), aim.error * (1 / self.reach)
        around = self.scouts.seek_near(now.position, aim.memory)
        seeds = self.atlas.nearest(aim.parts["goal"], around, SCOUTS)
        guess = now.position + local_step * self.units
        way, miss, memory = self.scouts.search(
            self.blocks, goal, now.position, error, guess, seeds, aim.memory
        )
        distance = length(way)
        hint = {
            "way": 2 * way / (xp.max(xp.abs(way), axis=1, keepdims=True) + 1e-6),
            "way_length": 0.5 * xp.log(distance + 1e-3) + 1,
            "way_miss": 2 * xp.tanh(miss / (xp.clip(error, None, 0.05) + 1e-4)),
        }
        return aim._replace(
            error=self.reach * (WAY_SHARE * (distance + error) + xp.minimum(miss, error)),
            joint_distance=xp.maximum(distance, aim.joint_distance),
            parts=aim.parts | hint,
            memory=memory,
        )

    def goal_axes(self, goal: Goal) -> Tensor:
        """Side by side, (batch, 3, axes). A quaternion's sign and length drop out."""
        quaternion = goal["goal_orientation"]
        xp = namespace(quaternion)
        unit = quaternion / length(quaternion)
        products = xp.reshape(unit[:, :, None] * unit[:, None, :], (-1, 16))
        return xp.reshape(products @ self.rotation_terms, (-1, 3, 3))[:, :, self.first_axis :]

    def goal_of(self, posture: KinematicState) -> Goal:
        quaternion = Rotation.from_matrix(posture.tool_rotation).as_quat()
        return super().goal_of(posture) | {"goal_orientation": quaternion}

    def marks(self, goal: Goal) -> Tensor:
        axes = self.goal_axes(goal)
        xp = namespace(axes)
        flat = xp.reshape(axes, (-1, 3 * (3 - self.first_axis)))
        return xp.concat([super().marks(goal), RADIAN * flat], axis=1)

    def turn(self, posture: KinematicState, goal: Goal) -> tuple[Tensor, Tensor]:
        """The axis (batch, 3, 1) and the angle (batch, 1, 1) [rad] from the tool to the goal."""
        axes, wanted = posture.tool_rotation[:, :, self.first_axis :], self.goal_axes(goal)
        xp, share = namespace(axes), 1 if self.first_axis else 0.5
        axis = xp.sum(self.kinematics.vectors.cross(axes, wanted), axis=2, keepdims=True)
        chords = wanted - axes
        chord = xp.sqrt(share * xp.sum(chords * chords, axis=(1, 2), keepdims=True))
        return axis / (length(axis) + 1e-9), 2 * xp.asin(xp.clip(chord / 2, 0.0, 1.0))

    def spin(self, posture: KinematicState) -> Tensor:
        """How each joint turns the axes that count, (batch, 3, joints)."""
        return posture.angular_jacobian

    def blocks(self, posture: KinematicState, goal: Goal) -> list[Block]:
        axis, angle = self.turn(posture, goal)
        return [
            *super().blocks(posture, goal),
            (RADIAN * self.spin(posture), RADIAN * angle * axis),
        ]

    def miss(self, posture: KinematicState, goal: Goal) -> tuple[Tensor, Tensor]:
        return super().miss(posture, goal)[0], self.turn(posture, goal)[1][:, 0]
