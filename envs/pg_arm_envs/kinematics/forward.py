"""Forward kinematics and Jacobians of a serial arm, in the root frame."""

import operator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pg_arm_assets.description import Description, Joint
from pg_arm_deploy.base.arrays import Array, Tensor, float32, namespace, packed, split
from pg_arm_envs.kinematics.vectors import Vectors


class KinematicState(NamedTuple):
    """Where the arm's parts are.

    Attributes:
        frames: Each moving segment's three axes and origin, side by side, (batch, 3, 4·joints).
        tool_position: The tool point, (batch, 3, 1) [m].
        tool_rotation: The tool frame's three axes, (batch, 3, 3).
        angular_jacobian: Each joint's axis; zero where it slides, (batch, 3, joints).
        jacobian: The tool point's velocity for unit speed of each joint, (batch, 3, joints).
    """

    frames: Tensor
    tool_position: Tensor
    tool_rotation: Tensor
    angular_jacobian: Tensor
    jacobian: Tensor


@dataclass(frozen=True)
class Kinematics:
    """A joint's transform is linear in (sin q, cos q, q), and a point is linear in the frames.

    So most of the work is a few matrix products, which keeps the exported graph small.
    """

    constant: Tensor
    varying: Tensor
    picks: Tensor
    vectors: Vectors = field(default_factory=Vectors, kw_only=True)

    @classmethod
    def of(cls, description: Description) -> "Kinematics":
        count = len(description.joints)
        constant, varying = np.zeros((count, 4, 4)), np.zeros((3, count, count, 4, 4))
        spins, slides, origins = np.zeros((3, count, 4, count))
        for index, joint in enumerate(description.joints):
            constant[index], *varying[:, index, index] = _transform_terms(joint)
            (slides if joint.slides else spins)[index, :3, index] = joint.axis
            origins[index, 3, index] = 1
        tool_frame = np.zeros((count, 4, 4))
        tool_frame[-1] = description.tool
        tool_rotation, tool = tool_frame[..., :3], tool_frame[..., 3:]
        picks = np.dstack([tool, tool_rotation, spins, slides, tool - origins]).reshape(
            4 * count, -1
        )
        flat = constant.reshape(-1), varying.reshape(3 * count, -1)
        # The first transform's last row is left out, which leaves it out of every product.
        terms = (np.delete(part, slice(12, 16), axis=-1) for part in flat)
        return cls(*map(float32, (*terms, picks)))

    def frames(self, joint_position: Tensor) -> Tensor:
        """`KinematicState.frames` alone."""
        xp, count = namespace(joint_position), int(joint_position.shape[1])
        terms = xp.concat([xp.sin(joint_position), xp.cos(joint_position), joint_position], axis=1)
        local = xp.reshape(terms @ self.varying + self.constant, (-1, 4 * count - 1, 4))
        transforms = split(local, [3, *(count - 1) * [4]], axis=1)
        return xp.concat(list(accumulate(transforms, operator.matmul)), axis=2)

    def forward(self, joint_position: Tensor) -> KinematicState:
        """The arm at `joint_position`, (batch, joints) [rad or m]."""
        frames, count = self.frames(joint_position), int(joint_position.shape[1])
        picked = split(frames @ self.picks, [1, 3, count, count, count], axis=2)
        tool, tool_rotation, spin, slide, lever = map(packed, picked)
        return KinematicState(
            frames, tool, tool_rotation, spin, self.vectors.cross(spin, lever) + slide
        )

    def tool_position(self, joint_position: Array) -> Array:
        """The tool point, (batch, 3) [m]."""
        return np.asarray(self.frames(joint_position) @ self.picks[:, 0])


def _transform_terms(joint: Joint) -> Array:
    """The factors of 1, sin q, cos q and q in a joint's transform, by Rodrigues' formula."""
    terms = np.zeros((4, 4, 4))
    terms[0] = np.eye(4)
    if joint.slides:
        terms[3, :3, 3] = joint.axis
    else:
        cross = np.cross(np.eye(3), joint.axis)
        terms[1, :3, :3], terms[2, :3, :3] = cross, -cross @ cross
        terms[0] -= terms[2]
    return joint.origin @ terms
