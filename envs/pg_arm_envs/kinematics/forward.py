"""Forward kinematics and Jacobians of an arm, in the root frame."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pg_arm_assets.description import Description, transform_terms
from pg_arm_deploy.base.arrays import Array, Tensor, float32, namespace, packed, split
from pg_arm_envs.kinematics.vectors import Vectors


class KinematicState(NamedTuple):
    """Where the arm's parts are.

    Attributes:
        frames: Each moving segment's three axes and origin, side by side,
            (batch, 3, 4·segments).
        tool_position: The tool point, (batch, 3, 1) [m].
        tool_rotation: The tool frame's three axes, (batch, 3, 3).
        angular_jacobian: The tool's angular velocity for unit speed of each controlled joint,
            (batch, 3, joints).
        jacobian: The tool point's velocity, likewise, (batch, 3, joints).
    """

    frames: Tensor
    tool_position: Tensor
    tool_rotation: Tensor
    angular_jacobian: Tensor
    jacobian: Tensor


@dataclass(frozen=True)
class Coupling:
    """The moving joints are at q·`matrix` + `offset`, for controlled joints at q.

    Attributes:
        to_tool: `matrix` transposed, with zeros for the joints that do not move the tool.
    """

    matrix: Tensor
    offset: Tensor
    to_tool: Tensor


@dataclass(frozen=True)
class Kinematics:
    """A joint's transform is linear in (sin q, cos q, q), and a point is linear in the frames.

    So most of the work is a few matrix products, which keeps the exported graph small.

    Attributes:
        parents: The segment that carries each moving joint.
        coupling: None if no joint mimics another.
    """

    constant: Tensor
    varying: Tensor
    picks: Tensor
    parents: tuple[int, ...]
    coupling: Coupling | None
    vectors: Vectors = field(default_factory=Vectors, kw_only=True)

    @classmethod
    def of(cls, description: Description) -> "Kinematics":
        joints = description.moving_joints
        count, parents = len(joints), tuple(joint.parent for joint in joints)
        constant, varying = np.zeros((count, 4, 4)), np.zeros((3, count, count, 4, 4))
        spins, slides, origins = np.zeros((3, count, 4, count))
        for index, joint in enumerate(joints):
            constant[index], *varying[:, index, index] = transform_terms(joint)
            (slides if joint.prismatic else spins)[index, :3, index] = joint.axis
            origins[index, 3, index] = 1
        tool_frame = np.zeros((count, 4, 4))
        tool_frame[description.tool_segment - 1] = description.tool
        tool_rotation, tool = tool_frame[..., :3], tool_frame[..., 3:]
        picks = np.dstack([tool, tool_rotation, spins, slides, tool - origins])
        # A transform from the base has no last row, which leaves it out of every product.
        kept = np.repeat([[True, True, True, parent > 0] for parent in parents], 4)
        flat = constant.reshape(-1)[kept], varying.reshape(3 * count, -1)[:, kept]
        coupling = None
        if description.has_mimics:
            matrix, offset = description.coupling()
            to_tool = (matrix * (np.arange(count) < description.tool_segment)).T
            coupling = Coupling(float32(matrix), float32(offset), float32(to_tool))
        return cls(
            float32(flat[0]),
            float32(flat[1]),
            float32(picks.reshape(4 * count, -1)),
            parents,
            coupling,
        )

    def frames(self, joint_position: Tensor) -> Tensor:
        """`KinematicState.frames` alone."""
        xp, rows = namespace(joint_position), [4 if parent else 3 for parent in self.parents]
        if self.coupling:
            joint_position = joint_position @ self.coupling.matrix + self.coupling.offset
        terms = xp.concat([xp.sin(joint_position), xp.cos(joint_position), joint_position], axis=1)
        local = xp.reshape(terms @ self.varying + self.constant, (-1, sum(rows), 4))
        frames: list[Tensor] = []
        for parent, transform in zip(self.parents, split(local, rows, axis=1), strict=True):
            frames.append(frames[parent - 1] @ transform if parent else transform)
        return xp.concat(frames, axis=2)

    def forward(self, joint_position: Tensor) -> KinematicState:
        """The arm with its controlled joints at `joint_position`, (batch, joints) [rad or m]."""
        state = self.by_moving_joint(self.frames(joint_position))
        if not self.coupling:
            return state
        return state._replace(
            angular_jacobian=state.angular_jacobian @ self.coupling.to_tool,
            jacobian=state.jacobian @ self.coupling.to_tool,
        )

    def by_moving_joint(self, frames: Tensor) -> KinematicState:
        """The Jacobians have a column for each moving joint, as if it alone carried the tool."""
        count = len(self.parents)
        picked = split(frames @ self.picks, [1, 3, count, count, count], axis=2)
        tool, tool_rotation, spin, slide, lever = map(packed, picked)
        return KinematicState(
            frames, tool, tool_rotation, spin, self.vectors.cross(spin, lever) + slide
        )

    def twists(self, state: KinematicState) -> Tensor:
        """Both Jacobians of `by_moving_joint`, the linear one first, (batch, 6, moving joints)."""
        moving = self.by_moving_joint(state.frames) if self.coupling else state
        return namespace(state.frames).concat([moving.jacobian, moving.angular_jacobian], axis=1)

    @property
    def tool_picks(self) -> Tensor:
        """From the frames to the tool's axes and origin, side by side."""
        return namespace(self.picks).concat([self.picks[:, 1:4], self.picks[:, :1]], axis=1)

    def tool_position(self, joint_position: Array) -> Array:
        """The tool point, (batch, 3) [m]."""
        return np.asarray(self.frames(joint_position) @ self.picks[:, 0])
