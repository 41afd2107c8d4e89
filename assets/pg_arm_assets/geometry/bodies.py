"""Each link's collision shapes and inertia, in its own frame."""

from dataclasses import dataclass

import numpy as np
import trimesh

from pg_arm_assets.description import Array, Inertia
from pg_arm_assets.geometry.hulls import simple_hull
from pg_arm_assets.geometry.link_inertia import DENSITY, link_inertia
from pg_arm_assets.geometry.meshes import read_shapes
from pg_arm_assets.urdf.source import Source

MAX_PARTS = 16  # for one element; a mesh in more parts than this counts as one


@dataclass(frozen=True)
class Body:
    """One link. `covers` has the convex hulls around each of `meshes`: one, unless it was split."""

    meshes: list[trimesh.Trimesh]
    covers: list[list[Array]]
    inertia: Inertia | None

    @property
    def hulls(self) -> list[Array]:
        return [hull for cover in self.covers for hull in cover]


def read_bodies(source: Source) -> tuple[dict[str, Body], list[str]]:
    """The bodies by link, and a note of each gap that was filled."""
    links = source.tree.links
    bodies, estimated, visual_only = {}, [], []
    # Makers leave collision shapes off some links on purpose, but never off all of a file's.
    for name, elements in source.shapes("collision", stand_in="visual").items():
        link, meshes = links[name], []
        for element in elements:
            parts = read_shapes(element, source.locators[name])
            meshes += parts if len(parts) <= MAX_PARTS else [_joined(parts)]
        hulls = [simple_hull(np.asarray(mesh.vertices)) for mesh in meshes]
        inertia, is_estimate = link_inertia(link, hulls)
        bodies[name] = Body(meshes, [[hull] for hull in hulls], inertia)
        if is_estimate and source.layout.placements[name].segment:
            estimated.append(name)
        if not hulls and link.all("visual"):
            visual_only.append(name)

    notes = []
    if not any(body.meshes for body in bodies.values()):
        notes.append("No link has a shape, so nothing collides. Add <collision> elements.")
    elif any(bodies[name].meshes and not links[name].all("collision") for name in links):
        notes.append("No link has a <collision> element, so the visual shapes collide.")
    if visual_only:
        notes.append(f"Links with no <collision> element do not collide: {', '.join(visual_only)}.")
    if estimated:
        notes.append(
            f"Missing or impossible inertias come from the links' shapes ({DENSITY:g} kg/m³ "
            f"where the mass is missing too): {', '.join(estimated)}. Set them in <inertial>."
        )
    return bodies, notes


def _joined(parts: list[trimesh.Trimesh]) -> trimesh.Trimesh:
    vertices, faces = trimesh.util.append_faces(
        [part.vertices for part in parts], [part.faces for part in parts]
    )
    return trimesh.Trimesh(vertices, faces, process=False)
