"""Planes that part pairs of convex shapes.

Any plane gives a lower bound on a pair's distance, so a poor one costs speed and never safety.
Better ones are searched for by Gilbert, Johnson and Keerthi's method, one iteration a tick.

Arrays here are laid out (xyz, …, pairs, batch): with the long axes last, NumPy runs at full speed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import (
    Array,
    Tensor,
    as_float,
    as_index,
    float32,
    namespace,
    packed,
    taken,
)
from pg_arm_envs.model.shapes import Shape, ShapePair

TINY = 1e-12
SEARCH_ROWS = 11  # four vertices of each shape, and a plane


class Placement(NamedTuple):
    """Each pair's frames in the root frame: rotations (3, 3, pairs, batch), origins (3, …)."""

    first_rotation: Tensor
    first_origin: Tensor
    second_rotation: Tensor
    second_origin: Tensor


class SeparatingPlane(NamedTuple):
    """The best plane known for each pair.

    Attributes:
        gap: The distance along its normal, less the margin, (pairs, batch) [m].
        plane: That normal, in the first shape's frame, (3, pairs, batch).
        nearest: The second shape's nearest vertex, in the first one's frame, (3, pairs, batch).
        search: What the next iteration begins from, (SEARCH_ROWS, pairs, batch); at first zeros.
    """

    gap: Tensor
    plane: Tensor
    nearest: Tensor
    search: Tensor


@dataclass(frozen=True)
class Side:
    """One shape of each pair. Vertex 0 is a point inside, where a search begins."""

    carrier: Tensor
    at_rest: Tensor
    vertices: Tensor
    vertex_rows: Tensor
    all_vertices: Tensor
    offsets: Tensor

    @classmethod
    def of(cls, shapes: Sequence[Shape], joints: int) -> "Side":
        count = 1 + max(len(shape.vertices) for shape in shapes)
        vertices = np.array([
            np.resize([shape.vertices.mean(axis=0), *shape.vertices], (count, 3)).T
            for shape in shapes
        ])  # fmt: skip
        carriers = np.eye(joints + 1)[[shape.frame for shape in shapes]]
        return cls(
            float32(carriers[:, 1:]),
            float32(np.eye(3, 4)[:, :, None, None] * carriers[:, :1]),
            float32(vertices),
            float32(vertices.mT),
            float32(np.hstack(list(vertices))),
            count * np.arange(len(shapes))[:, None],
        )

    def place(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        placed = self.carrier @ frames + self.at_rest
        return placed[:, :3], placed[:, 3]

    def vertex(self, number: Tensor) -> Tensor:
        """Vertices (3, count, pairs, batch) by their `number` (count, pairs, batch)."""
        return taken(self.all_vertices, number + self.offsets, 1)

    def support(self, directions: Tensor) -> Tensor:
        """The number of the vertex farthest along each of `directions` (3, count, pairs, batch)."""
        xp = namespace(directions)
        return xp.argmax(xp.permute_dims(directions, (1, 2, 3, 0)) @ self.vertices, axis=3)

    def lowest(self, direction: Tensor) -> Tensor:
        """Where the shapes begin along `direction` (3, pairs, batch)."""
        xp = namespace(direction)
        return xp.min(self.vertex_rows @ xp.permute_dims(direction, (1, 0, 2)), axis=1)


@dataclass(frozen=True)
class Separation:
    first: Side
    second: Side
    margin: Tensor
    usual_plane: Tensor
    two: Tensor
    six: Tensor
    following: Tensor

    @classmethod
    def of(cls, shapes: Sequence[Shape], pairs: Sequence[ShapePair], joints: int) -> "Separation":
        """`joints` need not count mimic joints: the shapes say which frames are needed."""
        joints = max(joints, *(shape.frame for shape in shapes))
        return cls(
            Side.of([shapes[pair.first] for pair in pairs], joints),
            Side.of([shapes[pair.second] for pair in pairs], joints),
            margin=float32([[pair.margin] for pair in pairs]),
            usual_plane=float32([pair.plane for pair in pairs]).T[:, :, None].copy(),
            two=np.arange(2)[:, None, None],
            six=np.arange(6)[:, None, None],
            following=np.array([1, 2, 0]),
        )

    def place(self, frames: Tensor) -> Placement:
        """From `KinematicState.frames`."""
        xp, joints = namespace(frames), int(frames.shape[2]) // 4
        if joints > (needed := int(self.first.carrier.shape[1])):
            frames, joints = frames[:, :, : 4 * needed], needed
        frames = packed(xp.permute_dims(xp.reshape(frames, (-1, 3, joints, 4)), (1, 3, 2, 0)))
        return Placement(*self.first.place(frames), *self.second.place(frames))

    def gjk_step(self, placement: Placement, search: Tensor) -> SeparatingPlane:
        """One iteration: try the normal that the search now suggests, and keep the better plane."""
        xp = namespace(search)
        first_rotation = placement.first_rotation
        rotation = xp.sum(first_rotation[:, :, None] * placement.second_rotation[:, None], axis=0)
        shift = inverse_rotate(first_rotation, placement.second_origin - placement.first_origin)[
            :, None
        ]

        def second_vertex(number: Tensor) -> Tensor:
            return xp.sum(rotation[:, :, None] * self.second.vertex(number), axis=1) + shift

        numbers, last_plane = as_index(search[:8]), search[8:] + self.usual_plane
        firsts, seconds = numbers[:4], numbers[4:]
        towards, spare = self._nearest_point(second_vertex(seconds) - self.first.vertex(firsts))
        towards = towards + TINY * last_plane  # Shapes that overlap suggest no direction.
        planes = xp.stack([towards / xp.sqrt(dot(towards, towards)), last_plane], axis=1)

        first = self.first.support(planes)
        second = self.second.support(-inverse_rotate(rotation[:, :, None], planes))
        nearest = second_vertex(second)
        height = dot(planes, self.first.vertex(first)) + self.margin
        gap = dot(planes, nearest) - height
        better = as_float(xp.argmax(gap, axis=0) == self.two)
        plane, nearest = (xp.sum(better * both, axis=1) for both in (planes, nearest))

        numbers = xp.concat([
            first[:1], xp.where(spare, firsts[:1], firsts[1:]),
            second[:1], xp.where(spare, seconds[:1], seconds[1:]),
        ])  # fmt: skip
        search = xp.concat([as_float(numbers), plane - self.usual_plane])
        return SeparatingPlane(xp.max(gap, axis=0), plane, nearest, search)

    def solve(self, placement: Placement, iterations: int) -> SeparatingPlane:
        """Search from nothing, with the arm held still."""
        search: Array = np.zeros((SEARCH_ROWS, *placement.first_origin.shape[1:]), np.float32)
        for _ in range(iterations):
            found = self.gjk_step(placement, search)
            search = found.search
        return found

    def _nearest_point(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The point nearest the origin on the three edges and three faces that meet in the first
        of four `points`, and a mask of one of the other three that it does not need."""
        xp = namespace(points)
        newest, edges = points[:, :1], points[:, 1:] - points[:, :1]
        pull, square = -dot(newest, edges), dot(edges, edges) + TINY
        next_edges = taken(edges, self.following, 1)
        next_pull, next_square = (taken(v, self.following, 0) for v in (pull, square))
        mixed = dot(edges, next_edges)
        # Unscaled weights on a face's two edges; clipping keeps the point on the face.
        along = xp.clip(pull * next_square - next_pull * mixed, 0.0, None)
        across = xp.clip(next_pull * square - pull * mixed, 0.0, None)
        scale = xp.maximum(square * next_square - mixed * mixed, along + across) + TINY * TINY
        on_faces = (along * edges + across * next_edges) / scale
        on_edges = xp.clip(pull / square, 0.0, 1.0) * edges
        found = newest + xp.concat([on_faces, on_edges], axis=1)
        best = as_float(xp.argmin(dot(found, found), axis=0) == self.six)
        # Face i and edge i both do without the point before i.
        spare = taken(best[:3] + best[3:], self.following, 0) > 0.5
        return xp.sum(found * best, axis=1), spare


def rotate(rotation: Tensor, vectors: Tensor) -> Tensor:
    return namespace(rotation).sum(rotation * vectors, axis=1)


def inverse_rotate(rotation: Tensor, vectors: Tensor) -> Tensor:
    return dot(rotation, vectors[:, None])


def dot(first: Tensor, second: Tensor) -> Tensor:
    return namespace(first).sum(first * second, axis=0)
