"""Moving and merging inertias."""

import numpy as np

from pg_arm_assets.description import Array, Inertia, transform_points


def point_mass(mass: float, centre: Array) -> Inertia:
    return Inertia(mass, centre, np.zeros((3, 3)))


def moved(inertia: Inertia, frame: Array) -> Inertia:
    """An inertia given in `frame`, as seen from that frame's parent."""
    rotation = frame[:3, :3]
    centre = transform_points(frame, inertia.centre)
    return Inertia(inertia.mass, centre, rotation @ inertia.tensor @ rotation.T)


def merged(parts: list[Inertia]) -> Inertia:
    """Several bodies in one frame as one, by the parallel axis theorem."""
    mass = sum(part.mass for part in parts)
    centre = np.sum([part.mass * part.centre for part in parts], axis=0) / mass
    tensor = np.zeros((3, 3))
    for part in parts:
        lever = part.centre - centre
        tensor += part.tensor + part.mass * (lever @ lever * np.eye(3) - np.outer(lever, lever))
    return Inertia(mass, centre, tensor)
