"""Batched 3-vectors, laid out (batch, 3, count), with only operations that ONNX has."""

from dataclasses import dataclass, field

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, float32, namespace, taken


@dataclass(frozen=True)
class Vectors:
    """Holds the constants that these operations need, in the caller's array type."""

    # The six products of a cross product, and how they add up.
    left: Tensor = field(default_factory=lambda: np.array([1, 2, 0, 2, 0, 1]))
    right: Tensor = field(default_factory=lambda: np.array([2, 0, 1, 1, 2, 0]))
    signs: Tensor = field(default_factory=lambda: float32(np.hstack([np.eye(3), -np.eye(3)])))

    def cross(self, first: Tensor, second: Tensor) -> Tensor:
        return self.signs @ (taken(first, self.left, 1) * taken(second, self.right, 1))

    def inverse(self, symmetric: Tensor) -> Tensor:
        """By the adjugate, (batch, 3, 3)."""
        xp = namespace(symmetric)
        adjugate = self.cross(*(taken(symmetric, turn[:3], 2) for turn in (self.left, self.right)))
        return adjugate / xp.sum(adjugate * symmetric, axis=2, keepdims=True)


def length(vectors: Tensor) -> Tensor:
    """The Euclidean length along axis 1, which is kept."""
    return namespace(vectors).linalg.vector_norm(vectors, axis=1, keepdims=True)
