"""Cutting the links into convex pieces, so small that a separating plane needs no search.

The plane for a piece and a shape touches the shape where it is nearest to the piece's centre.
That is the best plane against a face. Against an edge it is tilted, and loses some of the gap.
"""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_envs.model.arm import Arm

VERTICES = 32
MAX_PIECES = 48
BASE_WEIGHT = 0.25  # of the base's loss, as only a carried part can meet it
PROBE_GAP, LOSS = 0.015, 0.005  # m; of a gap so wide, a link's pieces should lose no more
CLIMBS, TRIES = 5, 16  # in the search for a piece's best centre
SPECK = 0.001 * np.vstack([np.eye(3), -np.eye(3)])
PROBES, DIRECTIONS = 400, 2000  # for each hull, and for the padding


@dataclass(frozen=True, eq=False)
class Piece:
    """In the frame of its segment.

    Attributes:
        parts: The points of each hull that lie in it.
        vertices: About `centre`, (VERTICES, 3); grown by `padding`, their hull holds the parts.
        loss: The most by which its plane understates the gap to a point beside the link [m].
    """

    segment: int
    parts: list[Array]
    centre: Array
    vertices: Array
    padding: float
    loss: float

    @property
    def mean_radius(self) -> float:
        return float((self.vertices @ _directions().T).max(axis=0).mean()) + self.padding


def arm_pieces(arm: Arm, most: int = MAX_PIECES) -> list[Piece]:
    """The worst piece is halved, again and again. A base or a hand with no shape gets a speck."""
    description = arm.description
    hulls = [list(segment.hulls) for segment in description.segments]
    for segment, point in ((0, np.zeros(3)), (description.tool_segment, description.tool[:3, 3])):
        hulls[segment] = hulls[segment] or [point + SPECK]
    return _cut(
        tuple(tuple(np.asarray(hull, float).tobytes() for hull in own) for own in hulls), most
    )


@functools.lru_cache(maxsize=8)
def _cut(key: tuple[tuple[bytes, ...], ...], most: int) -> list[Piece]:
    hulls = [[np.frombuffer(hull).reshape(-1, 3) for hull in own] for own in key]
    probes = {segment: _probes(own) for segment, own in enumerate(hulls) if own}
    pieces = [_piece(segment, hulls[segment], points) for segment, points in probes.items()]
    while len(pieces) < most and (worst := max(pieces, key=_loss)).loss > LOSS:
        points = np.vstack(worst.parts)
        options = [
            [
                _piece(worst.segment, _clipped(worst.parts, side * axis), probes[worst.segment])
                for side in (1, -1)
            ]
            for axis in np.linalg.svd(points - worst.centre, full_matrices=False)[2]
        ]
        pieces.remove(worst)
        pieces += min(options, key=lambda halves: sum(half.loss**2 for half in halves))
    return sorted(pieces, key=lambda piece: piece.segment)


def _loss(piece: Piece) -> float:
    return piece.loss if piece.segment else BASE_WEIGHT * piece.loss


def _piece(segment: int, parts: list[Array], probes: Array) -> Piece:
    points = np.vstack(parts)
    heights = float32(points) @ float32(_directions().T)
    tops = heights.argmax(axis=0)
    centre, highest = points[tops].mean(axis=0), heights.max(axis=0)
    kept, reached = [tops[0]], heights[tops[0]]
    while len(kept) < VERTICES:
        kept.append(tops[(highest - reached).argmax()])
        reached = np.maximum(reached, heights[kept[-1]])
    vertices, padding = points[kept], float((highest - reached).max())
    reach = np.linalg.norm(vertices - centre, axis=1).max()
    near = float32(probes[np.linalg.norm(probes - centre, axis=1) < reach + 2 * PROBE_GAP])
    rng = np.random.default_rng(0)
    for scatter in reach * np.geomspace(0.4, 0.05, CLIMBS):
        tried = float32(np.vstack([centre, rng.normal(centre, scatter, (TRIES, 3))]))
        outward = near - tried[:, None]
        outward /= np.linalg.norm(outward, axis=2, keepdims=True)
        gaps = np.sum(outward * near, axis=2) - (float32(vertices) @ outward.mT).max(axis=1)
        least = gaps.min(axis=1, initial=PROBE_GAP)
        centre = tried[least.argmax()].astype(float)
    loss = PROBE_GAP + padding - float(least.max())
    return Piece(segment, parts, centre, vertices - centre, padding, loss)


def _clipped(parts: list[Array], normal: Array) -> list[Array]:
    """What lies on the side of `normal`, of a plane through the middle of `parts`."""
    heights = np.vstack(parts) @ normal
    middle, kept = (heights.min() + heights.max()) / 2, []
    for points in parts:
        above = points @ normal - middle
        if above.min() >= 0:
            kept.append(points)
        elif above.max() > 0:
            faces = _solid(points).simplices
            edges = np.column_stack([faces.ravel(), np.roll(faces, 1, axis=1).ravel()])
            first, second = edges[above[edges].prod(axis=1) < 0].T
            share = (above[first] / (above[first] - above[second]))[:, None]
            cut = points[first] + share * (points[second] - points[first])
            kept.append(np.unique(np.vstack([points[above >= 0], cut]).round(7), axis=0))
    return kept


def _probes(hulls: list[Array]) -> Array:
    """Points that lie PROBE_GAP from the nearest of `hulls`."""
    rng, solids, probes = np.random.default_rng(0), [_solid(hull) for hull in hulls], []
    for solid in solids:
        faces = solid.points[solid.simplices]
        areas = np.linalg.norm(np.cross(*(faces[:, 1:] - faces[:, :1]).swapaxes(0, 1)), axis=1)
        picked = rng.choice(len(faces), PROBES, p=areas / areas.sum())
        on_faces = (rng.dirichlet(np.ones(3), PROBES)[:, None] @ faces[picked])[:, 0]
        probes.append(on_faces + PROBE_GAP * solid.equations[picked, :3])
    points = np.vstack(probes)
    gaps = [(points @ s.equations[:, :3].T + s.equations[:, 3]).max(axis=1) for s in solids]
    return np.asarray(points[np.min(gaps, axis=0) > 0.99 * PROBE_GAP])


def _solid(points: Array) -> ConvexHull:
    """Joggled, so that flat sets of points have a hull too."""
    return ConvexHull(points, qhull_options="QJ")


@functools.cache
def _directions() -> Array:
    """Unit vectors, spread evenly on a Fibonacci spiral."""
    heights = np.linspace(-1, 1, DIRECTIONS)
    angles, radii = np.pi * (3 - np.sqrt(5)) * np.arange(DIRECTIONS), np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])
