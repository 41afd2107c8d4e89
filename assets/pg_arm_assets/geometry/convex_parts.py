"""Covering a concave mesh with several convex hulls."""

import numpy as np
import trimesh
import vhacdx  # type: ignore[import-untyped]
from scipy.spatial import ConvexHull

from pg_arm_assets.description import Array
from pg_arm_assets.geometry.hulls import simple_hull

MAX_HULLS = 24
VOXELS = 50_000
CHUNK = 20_000  # triangles at a time, which bounds the memory
PATCH = 1 / 30  # of the mesh's diagonal: the longest edge of a triangle that goes to one hull


def convex_parts(mesh: trimesh.Trimesh) -> list[Array]:
    """V-HACD's decomposition. It works on voxels and may shave the surface, so each patch of the
    surface is then added to the hull nearest it."""
    faces = np.insert(mesh.faces, 0, 3, axis=1).astype(np.uint32).ravel()
    found = vhacdx.compute_vhacd(
        np.asarray(mesh.vertices), faces, MAX_HULLS, VOXELS, maxRecursionDepth=7, asyncACD=False
    )
    pieces = [vertices for vertices, _ in found] or [np.asarray(mesh.vertices)]
    vertices, triangles = trimesh.remesh.subdivide_to_size(  # type: ignore[no-untyped-call]
        mesh.vertices, mesh.faces, PATCH * mesh.scale
    )[:2]
    patches = vertices[triangles]
    centres = np.insert(patches.mean(axis=1), 3, 1, axis=1)
    planes = [ConvexHull(piece, qhull_options="QJ").equations for piece in pieces]
    nearest = np.hstack([
        np.argmin([(chunk @ each.T).max(axis=1) for each in planes], axis=0)
        for chunk in np.array_split(centres, len(centres) // CHUNK + 1)
    ])  # fmt: skip
    return [
        simple_hull(np.vstack([piece, patches[nearest == number].reshape(-1, 3)]))
        for number, piece in enumerate(pieces)
    ]
