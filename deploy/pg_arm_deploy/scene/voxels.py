"""A grid over a mesh, in which every cell that holds any of the mesh is marked."""

from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Array

CELLS = 24  # evenly spaced along each axis, so a curved surface is off by a 24th at most
FLAT_FACES = 16  # along each axis that get planes of their own: both sides of eight boards
SKIN = 5e-5  # m on each side of such a face, and around the whole; more than any rounding
BATCH = 50_000  # pairs of a triangle and a block of cells, to bound the memory


class Voxels(NamedTuple):
    """The cells need not be of one size.

    Attributes:
        planes: Along x, y and z, the coordinates that part the cells, rising.
        is_solid: For each cell, whether it meets a triangle or is walled in by cells that do.
    """

    planes: list[Array]
    is_solid: Array

    @classmethod
    def of(cls, triangles: Array) -> "Voxels":
        planes = [_planes(triangles, axis) for axis in range(3)]
        return cls(planes, ~_outside(_touched(triangles, planes)))

    def corners(self, indices: Array) -> Array:
        """The points (..., 3) at which the planes `indices` (..., 3) meet."""
        return _corners(self.planes, indices)


def area_vectors(triangles: Array) -> Array:
    """Each triangle's normal, as long as twice its area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def _planes(triangles: Array, axis: int) -> Array:
    """Even ones, and a pair around each large flat face, so that a board keeps its thickness."""
    along = triangles[:, :, axis]
    is_flat = np.ptp(along, axis=1) < SKIN / 2
    steps, which = np.unique(np.round(along[is_flat, 0] / (SKIN / 4)), return_inverse=True)
    areas = np.bincount(which, np.abs(area_vectors(triangles[is_flat])[:, axis]))
    faces = steps[np.argsort(-areas, kind="stable")[:FLAT_FACES]] * (SKIN / 4)
    lowest, highest = along.min() - SKIN, along.max() + SKIN
    even = np.linspace(lowest, highest, CELLS + 1)
    return np.unique(np.concatenate([even, faces - SKIN, faces + SKIN]).clip(lowest, highest))


def _corners(planes: list[Array], indices: Array) -> Array:
    return np.stack([planes[axis][indices[..., axis]] for axis in range(3)], axis=-1)


def _touched(triangles: Array, planes: list[Array]) -> Array:
    """Each triangle's block of cells is halved, and a half is kept if the triangle meets it."""
    touched = np.zeros([len(each) - 1 for each in planes], bool)
    first, last = (
        np.stack([np.searchsorted(planes[axis], ends[:, axis]) for axis in range(3)], axis=1)
        for ends in (triangles.min(axis=1), triangles.max(axis=1))
    )
    pending = [np.column_stack([first - 1, last, np.arange(len(triangles))])]
    while pending:
        if len(blocks := pending.pop()) > BATCH:
            pending += np.array_split(blocks, 2)
            continue
        is_cell = (blocks[:, 3:6] - blocks[:, :3] == 1).all(axis=1)
        touched[tuple(blocks[is_cell, :3].T)] = True
        if not len(blocks := blocks[~is_cell]):
            continue
        each, axis = np.arange(len(blocks)), (blocks[:, 3:6] - blocks[:, :3]).argmax(axis=1)
        lower, upper = blocks.copy(), blocks.copy()
        lower[each, axis + 3] = upper[each, axis] = (
            blocks[each, axis] + blocks[each, axis + 3]
        ) // 2
        halves = np.concatenate([lower, upper])
        ends = _corners(planes, halves[:, :3]), _corners(planes, halves[:, 3:6])
        pending.append(halves[_meets(triangles[halves[:, 6]], *ends)])
    return touched


def _meets(triangles: Array, lower: Array, upper: Array) -> Array:
    """Whether each triangle meets its box, which overlaps the triangle's own bounding box.

    By the separating axis theorem they meet unless the triangle's normal parts them, or the cross
    product of one of its edges with one of the box's does. A near miss counts as meeting.
    """
    corners, half = triangles - (lower + upper)[:, None] / 2, (upper - lower) / 2 + SKIN / 100
    edges = np.roll(corners, 1, axis=1) - corners
    crossed = np.cross(edges[:, :, None], np.eye(3)).reshape(-1, 9, 3)
    axes = np.concatenate([area_vectors(corners)[:, None], crossed], axis=1)
    along, radius = axes @ corners.swapaxes(1, 2), (np.abs(axes) @ half[:, :, None])
    return np.asarray(~((along > radius).all(axis=2) | (along < -radius).all(axis=2)).any(axis=1))


def _outside(touched: Array) -> Array:
    """The free cells that can be reached from beyond the grid."""
    is_free = np.pad(~touched, 1, constant_values=True)
    reached, count = np.pad(np.zeros_like(touched), 1, constant_values=True), 0
    while count < (count := int(reached.sum())):
        for axis in range(3):
            reached |= is_free & (np.roll(reached, 1, axis) | np.roll(reached, -1, axis))
    return np.asarray(reached[1:-1, 1:-1, 1:-1])
