"""Splitting the concave meshes whose hulls would wall off free configurations.

Other meshes keep one hull, as that is how simulators read them, and is the cheapest to guard.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import trimesh
from scipy.spatial import ConvexHull, KDTree

from pg_arm_assets.description import Description, transform_points
from pg_arm_assets.geometry.bodies import Body, read_bodies
from pg_arm_assets.geometry.convex_parts import convex_parts
from pg_arm_assets.geometry.hulls import hull_faces
from pg_arm_assets.urdf.resolve import assemble
from pg_arm_assets.urdf.source import Source
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.model.workcell import extent_of
from pg_arm_envs.sim.bullet.checker import MARGIN

CONFIGURATIONS = 200
ROOM = 0.03  # of the arm's extent: the clearance from a mesh at which a link is plainly free
WALLED_OFF = 0.02  # of the configurations
MESH_POINTS, HULL_POINTS = 10_000, 200


def resolve_and_split(source: Source) -> Description:
    """`resolve`, with convex parts in place of each hull that other links move freely inside."""
    bodies, notes = read_bodies(source)
    description = assemble(source, bodies, notes)
    walls = list(_walls(source, bodies, description))
    for link, number in walls:
        covers = list(bodies[link].covers)
        covers[number] = convex_parts(bodies[link].meshes[number])
        bodies[link] = replace(bodies[link], covers=covers)
    if not walls:
        return description
    links = ", ".join(dict.fromkeys(link for link, _ in walls))
    return assemble(
        source, bodies, [*notes, f"Concave links are split into convex parts: {links}."]
    )


def _walls(
    source: Source, bodies: dict[str, Body], description: Description
) -> Iterator[tuple[str, int]]:
    """Each link and the number of its mesh."""
    room, frames = ROOM * extent_of(description), _random_frames(description)
    parents = [-1, *(joint.parent for joint in description.moving_joints)]
    surfaces = {n: _on_hulls(x.hulls) for n, x in enumerate(description.segments) if x.hulls}
    for link, body in bodies.items():
        segment, frame = source.layout.placements[link]
        others = [n for n in surfaces if segment not in (n, parents[n]) and n != parents[segment]]
        for number, (mesh, (hull,)) in enumerate(zip(body.meshes, body.covers, strict=True)):
            if not others or np.median(mesh.extents) < 2 * room:
                continue
            surface = KDTree(_on_surface(mesh, MESH_POINTS))
            if surface.query(_on_hulls([hull]))[0].max() < room:
                continue
            to_mesh = np.linalg.inv(frames[segment] @ frame)
            planes = ConvexHull(hull, qhull_options="QJ").equations
            walled = sum(
                any(
                    _is_walled_off(
                        transform_points(at @ frames[n, row], surfaces[n]), planes, surface, room
                    )
                    for n in others
                )
                for row, at in enumerate(to_mesh)
            )
            if walled > WALLED_OFF * CONFIGURATIONS:
                yield link, number


def _is_walled_off(points: Array, planes: Array, surface: KDTree, room: float) -> bool:
    """Whether a link's `points` enter the hull with `planes`, yet keep `room` from its mesh."""
    if np.linalg.norm(points - points.clip(surface.mins, surface.maxes), axis=1).min() > MARGIN:
        return False
    enters = (points @ planes[:, :3].T + planes[:, 3]).max(axis=1).min() < MARGIN
    return bool(enters and np.isinf(surface.query(points, distance_upper_bound=room)[0]).all())


def _random_frames(description: Description) -> Array:
    """Each segment's frames, (segments, CONFIGURATIONS, 4, 4)."""
    lower, upper = np.transpose([joint.usable_range for joint in description.joints])
    positions = np.random.default_rng(0).uniform(lower, upper, (CONFIGURATIONS, len(lower)))
    moving = Kinematics.of(description).frames(positions).reshape(CONFIGURATIONS, 3, -1, 4)
    frames = np.tile(np.eye(4), (len(description.segments), CONFIGURATIONS, 1, 1))
    frames[1:, :, :3] = moving.transpose(2, 0, 1, 3)
    return frames


def _on_hulls(hulls: list[Array]) -> Array:
    meshes = [trimesh.Trimesh(hull, hull_faces(hull), process=False) for hull in hulls]
    return np.vstack([_on_surface(mesh, HULL_POINTS // len(hulls) + 8) for mesh in meshes])


def _on_surface(mesh: trimesh.Trimesh, count: int) -> Array:
    return np.asarray(trimesh.sample.sample_surface(mesh, count, seed=0)[0])
