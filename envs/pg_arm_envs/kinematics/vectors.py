"""Batched 3-vectors, laid out (batch, 3, count), with only operations that ONNX has."""

from dataclasses import dataclass, field

import numpy as np

from pg_arm_deploy.base.arrays import Array, Tensor, float32, namespace, taken


def _rotation_terms() -> Array:
    """A rotation matrix is linear in the products of its quaternion's entries: (16, 9)."""
    terms = np.zeros((4, 4, 3, 3))
    axes = np.eye(3)
    terms[:3, :3] = 2 * np.einsum("ai,bj->abij", axes, axes) - np.einsum("ab,ij->abij", axes, axes)
    terms[3, :3] = 2 * np.cross(axes[None], axes[:, None])
    terms[3, 3] = axes
    return float32(terms.reshape(16, 9))


@dataclass(frozen=True)
class Vectors:
    """Holds the constants that these operations need, in the caller's array type."""

    # The six products of a cross product, and how they add up.
    left: Tensor = field(default_factory=lambda: np.array([1, 2, 0, 2, 0, 1]))
    right: Tensor = field(default_factory=lambda: np.array([2, 0, 1, 1, 2, 0]))
    signs: Tensor = field(default_factory=lambda: float32(np.hstack([np.eye(3), -np.eye(3)])))
    rotation_terms: Tensor = field(default_factory=_rotation_terms)

    def cross(self, first: Tensor, second: Tensor) -> Tensor:
        return self.signs @ (taken(first, self.left, 1) * taken(second, self.right, 1))

    def rotation(self, quaternion: Tensor) -> Tensor:
        """(batch, 3, 3), of quaternions x y z w. Sign and length drop out, and zeros give zeros."""
        xp, unit = namespace(quaternion), quaternion / (length(quaternion) + 1e-30)
        products = xp.reshape(unit[:, :, None] * unit[:, None, :], (-1, 16))
        return xp.reshape(products @ self.rotation_terms, (-1, 3, 3))

    def inverse(self, symmetric: Tensor) -> Tensor:
        """By the adjugate, (batch, 3, 3)."""
        xp = namespace(symmetric)
        adjugate = self.cross(*(taken(symmetric, turn[:3], 2) for turn in (self.left, self.right)))
        return adjugate / xp.sum(adjugate * symmetric, axis=2, keepdims=True)


def length(vectors: Tensor) -> Tensor:
    """The Euclidean length along axis 1, which is kept."""
    return namespace(vectors).linalg.vector_norm(vectors, axis=1, keepdims=True)
