"""Forward kinematics and Jacobians of a serial arm, in the root frame."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pg_arm_assets.description import Description, Joint
from pg_arm_deploy.arrays import Array, Tensor, float32, namespace
from pg_arm_envs.control.vectors import Vectors


class Posture(NamedTuple):
    """Where the arm's parts are.

    Attributes:
        frames: Each moving segment's three axes and origin, side by side, (batch, 3, 4·joints).
        tool: The tool point, (batch, 3, 1) [m].
        spin: Each joint's axis; zero where it slides, (batch, 3, joints).
        jacobian: The tool point's velocity for unit speed of each joint, (batch, 3, joints).
    """

    frames: Tensor
    tool: Tensor
    spin: Tensor
    jacobian: Tensor


@dataclass(frozen=True)
class Kinematics:
    """A joint's transform is linear in (sin q, cos q, q), and a point is linear in the frames.

    So most of the work is a few matrix products, which keeps the exported graph small.
    """

    constant: Tensor
    varying: Tensor
    tool: Tensor
    spins: Tensor
    slides: Tensor
    levers: Tensor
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
        tool = np.zeros((count, 4, 1))
        tool[-1, :, 0] = description.tool[:, 3]
        picks = (pick.reshape(4 * count, -1) for pick in (tool, spins, slides, tool - origins))
        terms = (constant.reshape(-1), varying.reshape(3 * count, -1))
        return cls(*map(float32, (*terms, *picks)))

    def posture(self, joint_position: Tensor) -> Posture:
        """The arm at `joint_position`, (batch, joints) [rad or m]."""
        xp, count = namespace(joint_position), joint_position.shape[1]
        terms = xp.concat([xp.sin(joint_position), xp.cos(joint_position), joint_position], axis=1)
        local = xp.reshape(terms @ self.varying + self.constant, (-1, count, 4, 4))
        chain = [local[:, 0, :3]]
        for index in range(1, count):
            chain.append(chain[-1] @ local[:, index])
        frames = xp.concat(chain, axis=2)
        spin = frames @ self.spins
        jacobian = self.vectors.cross(spin, frames @ self.levers) + frames @ self.slides
        return Posture(frames, frames @ self.tool, spin, jacobian)

    def tool_position(self, joint_position: Array) -> Array:
        """The tool point, (batch, 3) [m]."""
        return np.asarray(self.posture(joint_position).tool[:, :, 0])


def least_squares_step(
    vectors: Vectors, jacobian: Tensor, error: Tensor, damping: Tensor
) -> Tensor:
    """Jᵀ (J Jᵀ + λ² I)⁻¹ e, (batch, joints), for `error` (batch, 3, 1) and `damping` λ² I."""
    transposed = namespace(jacobian).matrix_transpose(jacobian)
    return (transposed @ vectors.solve(jacobian @ transposed + damping, error))[:, :, 0]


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
