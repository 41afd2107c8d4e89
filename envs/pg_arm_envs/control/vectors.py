"""Batched 3-vectors, laid out (batch, 3, count), with only operations that ONNX has."""

from dataclasses import dataclass, field

import numpy as np

from pg_arm_deploy.arrays import Tensor, float32, namespace


@dataclass(frozen=True)
class Vectors:
    """Holds the constants that these operations need, in the caller's array type."""

    # The six products of a cross product, and how they add up.
    left: Tensor = field(default_factory=lambda: np.array([1, 2, 0, 2, 0, 1]))
    right: Tensor = field(default_factory=lambda: np.array([2, 0, 1, 1, 2, 0]))
    signs: Tensor = field(default_factory=lambda: float32(np.hstack([np.eye(3), -np.eye(3)])))

    def cross(self, first: Tensor, second: Tensor) -> Tensor:
        take = namespace(first).take
        return self.signs @ (take(first, self.left, axis=1) * take(second, self.right, axis=1))

    def solve(self, symmetric: Tensor, vector: Tensor) -> Tensor:
        """x of `symmetric` x = `vector`, by the adjugate; (batch, 3, 3) and (batch, 3, 1)."""
        xp = namespace(vector)
        others = (xp.take(symmetric, columns[:3], axis=2) for columns in (self.left, self.right))
        adjugate = self.cross(*others)
        determinant = xp.sum(adjugate * symmetric, axis=2, keepdims=True)
        return (adjugate @ vector) / determinant


def length(vectors: Tensor) -> Tensor:
    """The Euclidean length along axis 1, which is kept."""
    xp = namespace(vectors)
    return xp.sqrt(xp.sum(vectors * vectors, axis=1, keepdims=True))
