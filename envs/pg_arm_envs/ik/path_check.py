"""A rough test of the way to a solution: how deep spheres inside the links sink into anything.

Such spheres overlap only if the links do, so a free way is never marked down.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from pg_arm_deploy.base.arrays import Array, Tensor, float32, namespace
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.checker import movable_pairs

ALONG = (-0.75, -0.25, 0.25, 0.75)  # of a hull's extent from its middle, on its long axis
FAR = 1e3  # m, the radius taken off a pair that does not count


@dataclass(frozen=True)
class PathCheck:
    """Centres, and the offsets between two of them, are linear in the frames.

    Attributes:
        centres: From the frames, with a last row for what is fixed, to each sphere's centre.
        offsets: Likewise to the offset of each pair, whose radii add up to `touching`.
        box_radii: Each sphere's radius for each of the cell's boxes, (spheres, boxes).
    """

    kinematics: Kinematics
    centres: Tensor
    fixed_centres: Tensor
    radii: Tensor
    offsets: Tensor
    touching: Tensor
    box_middles: Tensor
    box_halves: Tensor
    box_radii: Tensor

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
        boxes = np.array(
            [(box.lower, box.upper) for box in arm.rig.obstacles] or [(np.zeros(3), np.zeros(3))]
        )
        counted = (parts[:, None] > 1) & (boxes[:, 0] < boxes[:, 1]).all(axis=1)
        constants = (
            picks[1:].reshape(-1, len(parts)),
            picks[0, :3],
            np.where(parts > 0, radii, -FAR)[:, None],
            identity[:, first] - identity[:, second],
            touching,
            boxes.mean(axis=1).T[:, None],
            (boxes[:, 1] - boxes[:, 0]).T[:, None] / 2,
            np.where(counted, radii[:, None], -FAR),
        )
        return cls(Kinematics.of(arm.description), *map(float32, constants))

    def depth(self, positions: Tensor, obstacles: Tensor) -> Tensor:
        """The deepest overlap, (batch,) [m], at `positions` among `obstacles` (batch, count, 4)."""
        xp = namespace(positions)
        centres = self.kinematics.frames(positions) @ self.centres + self.fixed_centres
        with_itself = self.touching - xp.linalg.vector_norm(centres @ self.offsets, axis=1)
        outside = xp.max(xp.abs(centres[..., None] - self.box_middles) - self.box_halves, axis=1)
        depth = xp.maximum(
            xp.max(with_itself, axis=1), xp.max(self.box_radii - outside, axis=(1, 2))
        )
        if int(obstacles.shape[1]):
            spheres = xp.matrix_transpose(obstacles)[:, :, None]
            apart = xp.linalg.vector_norm(centres[..., None] - spheres[:, :3], axis=1)
            depth = xp.maximum(depth, xp.max(self.radii + spheres[:, 3] - apart, axis=(1, 2)))
        return depth


def _inscribed(hull: Array) -> list[tuple[Array, float]]:
    """Spheres inside `hull`, along its longest axis, each as its centre and radius."""
    middle = (hull.min(axis=0) + hull.max(axis=0)) / 2
    axis = np.linalg.svd(hull - middle, full_matrices=False)[2][0]
    centres = middle + np.outer(ALONG, axis) * np.abs((hull - middle) @ axis).max()
    faces = ConvexHull(hull, qhull_options="QJ").equations
    radii = -np.max(centres @ faces[:, :3].T + faces[:, 3], axis=1)
    return list(zip(centres, radii, strict=True))
