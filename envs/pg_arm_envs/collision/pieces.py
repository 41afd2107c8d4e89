"""The convex pieces of an arm and of the part that it carries, placed among solids."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_assets.description import Description
from pg_arm_deploy.base.arrays import Array, Tensor, as_float, float32, namespace, packed, split
from pg_arm_envs.collision.cutting import Piece
from pg_arm_envs.collision.solids import Solids
from pg_arm_envs.kinematics.vectors import length

HALVINGS = 3  # of a carried part, each across what is then its longest side
CARRIED_PIECES = 2**HALVINGS
_SIDES = float32(list(itertools.product((-1, 1), repeat=HALVINGS))).T


@dataclass(frozen=True)
class Pieces:
    """Some pieces of an arm. Their placing is (batch, 3, 4, pieces): each one's axes and centre.

    Attributes:
        picks: From `KinematicState.frames` to that, but for the base's share, `at_rest`.
        vertices: About each centre, (pieces, vertices, 3); None for spheres of their mean radius.
        padding: What to add to the vertices, or that radius, (pieces,) [m].
        spans: How far a vertex is from its centre at most, (pieces,) [m].
    """

    picks: Tensor
    at_rest: Tensor
    vertices: Tensor | None
    padding: Tensor
    spans: Tensor

    @classmethod
    def of(cls, description: Description, pieces: list[Piece], rounded: bool) -> "Pieces":
        picks = np.zeros((len(description.segments), 4, 4, len(pieces)))
        for number, piece in enumerate(pieces):
            picks[piece.segment, :, :, number] = np.eye(4)
            picks[piece.segment, :3, 3, number] = piece.centre
        vertices = float32([piece.vertices for piece in pieces])
        return cls(
            float32(picks[1:].reshape(-1, 4 * len(pieces))),
            float32(picks[0, :3].reshape(3, -1)),
            None if rounded else vertices,
            float32([piece.mean_radius if rounded else piece.padding for piece in pieces]),
            np.linalg.norm(vertices, axis=2).max(axis=1),
        )

    def place(self, frames: Tensor) -> Tensor:
        placed = frames @ self.picks + self.at_rest
        return namespace(frames).reshape(placed, (-1, 3, 4, len(self.spans)))

    def extent(self, placed: Tensor, normals: Tensor) -> Tensor:
        """How far each piece reaches from its centre against `normals` (batch, solids, 3, pieces),
        (batch, solids, pieces) [m]."""
        if self.vertices is None:
            return self.padding
        xp, count, solids = namespace(placed), len(self.spans), int(normals.shape[1])
        local = xp.sum(placed[:, None, :, :3] * normals[:, :, :, None], axis=2)
        local = xp.reshape(packed(xp.permute_dims(local, (3, 2, 0, 1))), (count, 3, -1))
        lowest = xp.reshape(xp.min(self.vertices @ local, axis=1), (count, -1, solids))
        return self.padding - xp.permute_dims(lowest, (1, 2, 0))


class Carried(NamedTuple):
    """The carried part in the tool's frame, whole and in equal pieces.

    Attributes:
        centres: (batch, 3, CARRIED_PIECES); `core` is half of each one's box, (batch, 3, 1).
    """

    whole: Solids
    centres: Tensor
    core: Tensor

    @classmethod
    def cut(cls, whole: Solids, sides: Tensor, ranks: Tensor) -> "Carried":
        """`sides` and `ranks` are the constants of `cutting_constants`."""
        xp, core, cuts = namespace(whole.core), whole.core[:, :, 0], []
        for _ in range(HALVINGS):
            longest = as_float(xp.argmax(core, axis=1, keepdims=True) == ranks)
            cuts.append(core * longest / 2)
            core = core - cuts[-1]
        offsets = xp.concat(cuts, axis=2) @ sides
        return cls(whole, whole.centre[:, 0] + whole.rotation[:, 0] @ offsets, core)

    @property
    def is_there(self) -> Tensor:
        """(batch, 1)"""
        return self.whole.ball[:, 0] >= 0

    @property
    def length(self) -> Tensor:
        """No point of its core is farther from the tool, (batch, 1) [m]."""
        solid = self.whole
        return (length(solid.centre[:, 0]) + length(solid.core[:, :, 0]) + solid.disc)[:, 0]

    @property
    def span(self) -> Tensor:
        """How far turning by a radian takes a piece's surface out of itself, (batch, 1, 1) [m]."""
        return length(self.core) + self.whole.disc

    @property
    def mean_radius(self) -> Tensor:
        """(batch, 1, 1) [m]; −FAR if nothing is carried."""
        solid = self.whole
        widths = namespace(self.core).sum(self.core, axis=1, keepdims=True)
        return widths / 2 + np.pi / 4 * solid.disc + solid.ball

    def place(self, tool: Tensor) -> Tensor:
        """The centres, for the `tool`'s axes and origin (batch, 3, 4)."""
        return tool[:, :, :3] @ self.centres + tool[:, :, 3:]

    def extent(self, tool: Tensor, normals: Tensor) -> Tensor:
        """As `Pieces.extent`."""
        xp, solid = namespace(tool), self.whole
        axes = xp.matrix_transpose(tool[:, :, :3] @ solid.rotation[:, 0])
        local = axes[:, None] @ normals
        x, y, _ = split(local * local, [1, 1, 1], 2)
        by_core = xp.sum(xp.abs(local) * self.core[:, None], axis=2)
        return by_core + xp.sqrt(x + y)[:, :, 0] * solid.disc + solid.ball


def cutting_constants() -> tuple[Array, Array]:
    return _SIDES, np.arange(3)[:, None]
