"""A link's inertia: as stated, or estimated from its shape."""

import numpy as np
import trimesh

from pg_arm_assets.description import Array, Inertia
from pg_arm_assets.geometry.hulls import hull_faces
from pg_arm_assets.geometry.mass_properties import merged, moved, point_mass
from pg_arm_assets.urdf.tree import origin_of
from pg_arm_assets.urdf.xml import Element

DENSITY = 1000.0  # kg/m³ of a link's hull: about that of a hollow metal arm with its motors
# A solver needs some mass on every moving body, such as the bare frame inside a wrist.
TOKEN = Inertia(1e-3, np.zeros(3), 1e-6 * np.eye(3))


def link_inertia(link: Element, hulls: list[Array]) -> tuple[Inertia | None, bool]:
    """A link's inertia in its own frame, if it has any, and whether that is an estimate."""
    inertial = link.optional("inertial")
    mass = inertial.optional("mass").number("value", "0")
    if mass < 0:
        raise link.error("has a negative mass")
    entries = inertial.optional("inertia")
    names = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
    tensor = np.reshape([entries.number(name, "0") for name in names], (3, 3))
    stated = moved(Inertia(mass, np.zeros(3), tensor), origin_of(inertial))
    small, middle, large = np.linalg.eigvalsh(tensor)
    # Placeholders such as 0.1 on every axis are often more than the mass could have in its shape.
    radius = np.linalg.norm(np.vstack(hulls) - stated.centre, axis=1).max() if hulls else np.inf
    if mass > 0 and small > 0 and large <= min(small + middle, 2 * mass * radius**2):
        return stated, False
    if not hulls:
        return (point_mass(mass, stated.centre) if mass else None), False
    solid = merged([_solid(hull) for hull in hulls])
    if mass == 0:
        return solid, True
    return Inertia(mass, stated.centre, solid.tensor * mass / solid.mass), True


def solvable(parts: list[Inertia]) -> Inertia:
    """The parts as one body, with the token's mass or tensor where they have none."""
    whole = merged(parts or [TOKEN])
    smallest, _, largest = np.linalg.eigvalsh(whole.tensor)
    if smallest > max(1e-6 * largest, 1e-12):
        return whole
    return Inertia(whole.mass, whole.centre, whole.tensor + TOKEN.tensor)


def _solid(hull: Array) -> Inertia:
    mesh = trimesh.Trimesh(hull, hull_faces(hull), process=False)
    if mesh.volume * DENSITY < 1e-6:
        return point_mass(1e-6, hull.mean(axis=0))
    return Inertia(float(mesh.volume) * DENSITY, mesh.center_mass, mesh.moment_inertia * DENSITY)
