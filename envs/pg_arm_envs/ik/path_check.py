"""A rough test of the way to a solution: how deep spheres inside the links sink into anything.

Such spheres overlap only if the links do, so a free way is never marked down.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from pg_arm_deploy.base.arrays import Array, Tensor, float32, namespace
from pg_arm_envs.collision.scenery import Scenery, ShapeReader
from pg_arm_envs.collision.solids import FAR, RowReader
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.checker import movable_pairs

ALONG = (-0.75, -0.25, 0.25, 0.75)  # of a hull's extent from its middle, on its long axis
SHAPE_SHARE = 0.1  # of a depth in a scene's shape counts, as the network can go round it


@dataclass(frozen=True)
class PathCheck:
    """Centres, and the offsets between two of them, are linear in the frames.

    Attributes:
        centres: From the frames, with a last row for what is fixed, to each sphere's centre.
        offsets: Likewise to the offset of each pair, whose radii add up to `touching`.
        standing: FAR for the spheres of the first link, which the cell's table does not hinder.
    """

    kinematics: Kinematics
    cell: RowReader
    centres: Tensor
    fixed_centres: Tensor
    radii: Tensor
    standing: Tensor
    offsets: Tensor
    touching: Tensor

    @classmethod
    def of(cls, arm: Arm) -> "PathCheck":
        segments, shapes = arm.description.segments, arm.guarded.shapes
        spheres = [
            (part, *sphere)
            for part, segment in enumerate(segments)
            if segment.hulls
            for sphere in _inscribed(
                max(segment.hulls, key=lambda hull: np.ptp(hull, axis=0).max())
            )
        ] or [(0, np.zeros(3), -FAR)]
        parts, points, radii = map(np.array, zip(*spheres, strict=True))
        picks = np.zeros((len(segments), 4, len(parts)))
        picks[parts, :, np.arange(len(parts))] = np.column_stack([points, np.ones(len(parts))])
        meeting = {
            (shapes[pair.first].frame, shapes[pair.second].frame) for pair in arm.guarded.pairs
        }
        meeting &= set(movable_pairs(arm.rig)) - set(
            arm.ignored_pairs
        )  # Boxes count as frame 0 too.
        pairs = [
            (a, b)
            for a, b in itertools.product(range(len(parts)), repeat=2)
            if (parts[a], parts[b]) in meeting
        ]
        first, second = np.transpose(pairs or [(0, 0)])
        touching = radii[first] + radii[second] - FAR * (first == second)
        identity = np.eye(len(parts))
        constants = (
            picks[1:].reshape(-1, len(parts)),
            picks[0, :3],
            np.where(parts > 0, radii, -FAR),
            FAR * (parts == 1),
            identity[:, first] - identity[:, second],
            touching,
        )
        cell = ShapeReader.of(arm).rows
        return cls(Kinematics.of(arm.description), cell, *map(float32, constants))

    def depth(self, positions: Tensor, scenery: Scenery) -> Tensor:
        """The deepest overlap, (batch, count) [m], at `positions` (batch, count, joints)."""
        xp, (count, joints) = namespace(positions), map(int, positions.shape[1:])
        frames = self.kinematics.frames(xp.reshape(positions, (-1, joints)))
        centres = frames @ self.centres + self.fixed_centres
        with_itself = self.touching - xp.linalg.vector_norm(centres @ self.offsets, axis=1)
        depth = xp.reshape(xp.max(with_itself, axis=1), (-1, count))

        centres = xp.permute_dims(
            xp.reshape(centres, (-1, count, 3, len(self.radii))), (0, 2, 1, 3)
        )
        if int(scenery.spheres.shape[1]):
            spheres = xp.matrix_transpose(scenery.spheres)[..., None, None]
            apart = xp.linalg.vector_norm(centres[:, :, None] - spheres[:, :3], axis=1)
            depth = xp.maximum(depth, xp.max(self.radii + spheres[:, 3] - apart, axis=(1, 3)))
        if not (scenery.shapes or len(self.cell.cell)):
            return depth
        solids = scenery.shapes.around if scenery.shapes else self.cell.solids(self.cell.cell[None])
        distance = solids.distance(xp.reshape(centres, (-1, 3, count * len(self.radii))))
        distance = xp.reshape(distance, (-1, int(solids.ball.shape[1]), count, len(self.radii)))
        fixed = solids.fixed[..., None] if scenery.shapes else 1.0
        sunk = (self.radii - distance - fixed * self.standing) * (
            SHAPE_SHARE + (1 - SHAPE_SHARE) * fixed
        )
        return xp.maximum(depth, xp.max(sunk, axis=(1, 3)))


def _inscribed(hull: Array) -> list[tuple[Array, float]]:
    """Spheres inside `hull`, along its longest axis, each as its centre and radius."""
    middle = (hull.min(axis=0) + hull.max(axis=0)) / 2
    axis = np.linalg.svd(hull - middle, full_matrices=False)[2][0]
    centres = middle + np.outer(ALONG, axis) * np.abs((hull - middle) @ axis).max()
    faces = ConvexHull(hull, qhull_options="QJ").equations
    radii = -np.max(centres @ faces[:, :3].T + faces[:, 3], axis=1)
    return list(zip(centres, radii, strict=True))
