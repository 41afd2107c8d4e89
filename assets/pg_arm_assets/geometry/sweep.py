"""The space that a gripper's fingers pass through, and which end of their travel is open."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import ConvexHull

from pg_arm_assets.description import Array, Joint, joint_transform, transform_points
from pg_arm_assets.geometry.hulls import TOLERANCE, simple_hull

MAX_ARC = math.pi / 2  # rad in one hull; the hull of a longer arc takes in much free space
MAX_SAMPLES = 200  # in one arc, which keeps to the tolerance for a finger of a metre


def swept_hulls(hull: Array, path: Sequence[Joint], leaders: dict[str, Joint]) -> list[Array]:
    """Hulls in the palm's frame that cover a finger's `hull` wherever its joints put it.

    Args:
        path: The joints from the finger back to the palm.
        leaders: By name, the joints that drive them.
    """
    # Joints in a row that have one leader move together. Each such run is swept in turn.
    runs = [list(run) for _, run in itertools.groupby(path, lambda joint: joint.drive.leader)]
    for run in runs[:-1]:
        (hull,) = _swept(hull, run, leaders[run[0].drive.leader], in_arcs=False)
    return list(_swept(hull, runs[-1], leaders[runs[-1][0].drive.leader], len(runs) == 1))


def spread(
    palm: list[Array], fingers: list[tuple[Array, list[Joint]]], at: dict[str, float]
) -> float:
    """The volume that the hand spans [m³] with its leaders `at`. An open hand spans more.

    Each of `fingers` is a hull and its path, as `swept_hulls` takes them.
    """
    placed = [_moved(hull, path, at) for hull, path in fingers]
    return float(ConvexHull(np.vstack(palm + placed), qhull_options="QJ").volume) if placed else 0


def _moved(hull: Array, path: Sequence[Joint], at: dict[str, float]) -> Array:
    for joint in path:
        position = joint.drive.position(at[joint.drive.leader])
        hull = transform_points(joint_transform(joint, position), hull)
    return hull


def _swept(hull: Array, run: list[Joint], leader: Joint, in_arcs: bool) -> Iterator[Array]:
    turn = sum(joint.upper - joint.lower for joint in run if not joint.prismatic)
    radius = (
        np.linalg.norm(hull, axis=1).max()
        + sum(np.linalg.norm(joint.origin[:3, 3]) for joint in run[:-1])
        + sum(max(-joint.lower, joint.upper) for joint in run if joint.prismatic)
    )
    # What turns all the way round is a wheel, and its middle is no free space.
    arcs = math.ceil(turn / MAX_ARC) if in_arcs and 0 < turn < 2 * math.pi else 1
    # An arc of angle θ lies up to r·θ²/8 outside its chord.
    steps = math.ceil(turn / arcs / math.sqrt(2 * TOLERANCE / radius))
    ends = np.linspace(leader.lower, leader.upper, arcs + 1)
    for first, last in itertools.pairwise(ends):
        positions = np.linspace(first, last, np.clip(steps, 1, MAX_SAMPLES) + 1)
        yield simple_hull(np.vstack([_moved(hull, run, {leader.name: q}) for q in positions]))
