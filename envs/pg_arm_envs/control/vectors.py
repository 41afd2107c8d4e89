"""Batched 3-vectors, laid out (batch, 3, count), with only operations that ONNX has."""

from dataclasses import dataclass, field

import numpy as np

from pg_arm_deploy.arrays import Tensor, namespace


@dataclass(frozen=True)
class Vectors:
    """Holds the index constant that these operations need, in the caller's array type."""

    next_axis: Tensor = field(default_factory=lambda: np.array([1, 2, 0]))

    def cross(self, first: Tensor, second: Tensor) -> Tensor:
        return self._rolled(first * self._rolled(second) - self._rolled(first) * second)

    def solve(self, symmetric: Tensor, vector: Tensor) -> Tensor:
        """x of `symmetric` x = `vector`, by the adjugate; (batch, 3, 3) and (batch, 3, 1)."""
        xp = namespace(vector)
        second = self._rolled(symmetric, axis=2)
        adjugate = self.cross(second, self._rolled(second, axis=2))
        determinant = xp.sum(adjugate * symmetric, axis=1, keepdims=True)
        return xp.matrix_transpose(xp.sum(adjugate * vector, axis=1, keepdims=True) / determinant)

    def _rolled(self, vectors: Tensor, axis: int = 1) -> Tensor:
        return namespace(vectors).take(vectors, self.next_axis, axis=axis)


def length(vectors: Tensor) -> Tensor:
    """The Euclidean length along axis 1, which is kept."""
    xp = namespace(vectors)
    return xp.sqrt(xp.sum(vectors * vectors, axis=1, keepdims=True))
