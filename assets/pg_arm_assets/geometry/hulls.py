"""Convex hulls with few vertices: what collision checks cost grows with each vertex."""

import numpy as np
from scipy.spatial import ConvexHull

from pg_arm_assets.description import Array

TOLERANCE = 5e-4  # m; half the margin that PyBullet adds around a hull
_THICKNESS = 1e-5 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])


def simple_hull(points: Array, most: int | None = None) -> Array:
    """Some of `points` (count, 3) whose hull has no face more than TOLERANCE inside the whole.

    Given `most`, it stops at that many vertices, and takes the farthest out first.
    """
    # A tiny tetrahedron gives flat shapes the volume that a hull needs.
    vertices = points.mean(axis=0) + _THICKNESS
    points = np.vstack([vertices, points])
    points = points[ConvexHull(points).vertices]
    while True:
        hull = ConvexHull(vertices)
        heights = {}
        for *normal, offset in hull.equations:
            along = points @ normal
            heights[along.max() + offset] = along.argmax()
        wanted = max(TOLERANCE, 0.9 * max(heights) if most else 0)
        beyond = [heights[height] for height in sorted(heights, reverse=True) if height > wanted]
        beyond = beyond[: most - len(hull.vertices)] if most else beyond
        if not beyond:
            return np.round(vertices[hull.vertices], 6)
        vertices = np.vstack([vertices, points[np.unique(beyond)]])


def hull_faces(vertices: Array) -> Array:
    """Triangles (faces, 3) of vertex indices, wound to face outward."""
    hull = ConvexHull(vertices, qhull_options="QJ")
    first, second, third = vertices[hull.simplices.T]
    outward = np.sum(np.cross(second - first, third - first) * hull.equations[:, :3], axis=1) > 0
    return np.where(outward[:, None], hull.simplices, hull.simplices[:, ::-1])
