"""A bounding volume hierarchy over a part's convex hulls."""

import itertools
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.spatial import ConvexHull

from pg_arm_assets.geometry.hulls import simple_hull
from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_envs.model.shapes import Shape

MAX_VERTICES = 63  # The guard's cost for every pair grows with its largest shape.
MAX_MERGED = 24  # hulls that are merged best first, which takes their number squared


@dataclass(frozen=True, eq=False)
class HullTree:
    """One hull around `points` (count, 3), and the two halves that cover them more tightly."""

    frame: int
    points: Array
    padding: float
    halves: tuple["HullTree", ...] = ()

    @classmethod
    def of(cls, frame: int, hulls: list[Array], padding: float) -> "HullTree":
        """Merges first the two hulls that one hull covers with the least volume added."""
        if len(hulls) > MAX_MERGED:
            centres = np.array([hull.mean(axis=0) for hull in hulls])
            order = np.argsort(centres[:, np.ptp(centres, axis=0).argmax()])
            sides = ([hulls[index] for index in side] for side in np.array_split(order, 2))
            return _merged(*(cls.of(frame, side, padding) for side in sides))
        trees, merged = [cls(frame, hull, padding) for hull in hulls], cache(_merged)
        while len(trees) > 1:
            options = itertools.starmap(merged, itertools.combinations(trees, 2))
            best = min(options, key=lambda tree: tree.volume - sum(x.volume for x in tree.halves))
            trees = [tree for tree in trees if tree not in best.halves] + [best]
        return trees[0]

    @cached_property
    def volume(self) -> float:
        return float(ConvexHull(self.points, qhull_options="QJ").volume)

    @cached_property
    def shape(self) -> Shape:
        """At most MAX_VERTICES of the points, under padding that covers the others."""
        if len(self.points) <= MAX_VERTICES:
            return Shape(self.frame, self.points, self.padding)
        kept = simple_hull(self.points, MAX_VERTICES)
        planes = ConvexHull(kept, qhull_options="QJ").equations
        left_out = float(np.max(float32(self.points) @ planes[:, :3].T + planes[:, 3]))
        return Shape(self.frame, kept, self.padding + round(left_out, 6))


def _merged(first: HullTree, second: HullTree) -> HullTree:
    points = np.vstack([first.points, second.points])
    outer = ConvexHull(points, qhull_options="QJ").vertices
    return HullTree(first.frame, points[outer], first.padding, (first, second))
