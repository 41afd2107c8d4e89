"""Choosing the shapes and pairs that the collision guard watches."""

import dataclasses
import itertools
from collections.abc import Collection, Sequence

import numpy as np
from scipy.spatial import ConvexHull

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.geometry.hulls import simple_hull
from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_envs.collision.gjk import Separation
from pg_arm_envs.model.shapes import GuardShapes, Shape, ShapePair
from pg_arm_envs.model.workcell import Workcell
from pg_arm_envs.sim.bullet.checker import movable_pairs
from pg_arm_envs.sim.bullet.world import Pair

MAX_CORNERS = 63
MAX_PAIRS = 2000
HULL_MARGIN = 0.001  # m that PyBullet adds around a hull
SAFETY = 0.0015  # m between skins
ITERATIONS = 8
RESERVE = 0.15  # of a gap's spread, by which a pose not tried may beat the least gap seen
MAX_FALSE_OVERLAP = 0.004  # share of poses in which one hull around several may overlap needlessly
WORST_POSES = 150


def guard_shapes(rig: Workcell, ignored: Collection[Pair], frames: Array) -> GuardShapes:
    """`frames` are the `KinematicState.frames` of poses that try the joints' whole range.

    A segment counts as one hull, unless that would wall off free poses. Pairs that stay apart
    in all of the poses, with room to spare, are left out.
    """
    shapes: list[Shape] = []
    whole, pieces = {}, {}

    def added(frame: int, corners: Array, margin: float = HULL_MARGIN) -> int:
        shapes.append(_simplified(frame, corners, margin))
        return len(shapes) - 1

    segments = rig.description.segments
    for part, segment in enumerate(segments):
        if segment.hulls:
            whole[part] = added(part, np.vstack(segment.hulls))
            several = len(segment.hulls) > 1
            pieces[part] = [added(part, h) for h in segment.hulls] if several else [whole[part]]
    for part, box in enumerate(rig.obstacles, len(segments)):
        corners = np.array(list(itertools.product(*zip(box.lower, box.upper, strict=True))))
        whole[part] = added(0, corners, margin=0.0)
        pieces[part] = [whole[part]]

    pairs: list[ShapePair] = []
    for a, b in (pair for pair in movable_pairs(rig) if pair not in ignored):
        a, b = (b, a) if b >= len(segments) else (a, b)
        options = [([whole[a]], [whole[b]]), ([whole[a]], pieces[b]), (pieces[a], [whole[b]])]
        pairs += _fewest_pairs(shapes, [*options, (pieces[a], pieces[b])], frames)
        if len(pairs) > MAX_PAIRS:
            raise DescriptionError(
                f"Over {MAX_PAIRS} pairs of collision shapes can meet. Use fewer shapes or boxes."
            )
    tool = added(len(segments) - 1, rig.description.tool[None, :3, 3])
    outlines = [whole[part] for part in range(1, len(segments)) if part in whole]
    if not pairs:  # The guard needs a pair to watch, and this one never meets.
        beyond = added(0, np.array([[0.0, 0, -2 * rig.extent]]))
        pairs = [ShapePair(beyond, tool, 0.0, np.array([0.0, 0, 1]))]
    return GuardShapes(shapes, pairs, outlines if segments[-1].hulls else [*outlines, tool])


def _fewest_pairs(
    shapes: Sequence[Shape], options: Sequence[tuple[list[int], list[int]]], frames: Array
) -> list[ShapePair]:
    """Of the ways to cut two parts into shapes, from coarsest to finest, the least that will do."""
    coarsest, gaps = _measured(shapes, *options[0], frames)
    if not (watched := _watched(coarsest, gaps)) or options[0] == options[-1]:
        return watched
    worst = frames[np.argsort(gaps[0])[:: max(np.sum(gaps < 0) // WORST_POSES, 1)][:WORST_POSES]]
    weight = max(np.sum(gaps < 0) / len(worst), 1) / len(frames)

    def overlap(option: tuple[list[int], list[int]]) -> float:
        return float(weight * np.sum(_measured(shapes, *option, worst)[1].min(axis=0) < 0))

    unavoidable = overlap(options[-1])
    by_size = sorted(options, key=lambda option: len(option[0]) * len(option[1]))
    chosen = next(o for o in by_size if overlap(o) <= unavoidable + MAX_FALSE_OVERLAP)
    return watched if chosen == options[0] else _watched(*_measured(shapes, *chosen, frames))


def _measured(
    shapes: Sequence[Shape], firsts: list[int], seconds: list[int], frames: Array
) -> tuple[list[ShapePair], Array]:
    """Each pairing with its usual plane, and the gaps between their skins (pairs, poses) [m]."""
    pairs, gaps = [], []
    for first, second in itertools.product(firsts, seconds):
        skins = shapes[first].skin + shapes[second].skin
        pair = ShapePair(first, second, skins, np.array([0.0, 0, 1]))
        separation = Separation.of(shapes, [pair], frames.shape[2] // 4)
        placement = separation.place(frames)
        found = separation.solve(placement, ITERATIONS)
        plane = _medoid(found.plane[:, 0, :: len(frames) // 100 + 1].T)
        pairs.append(dataclasses.replace(pair, plane=plane.astype(float)))
        gaps.append(found.gap[0])
    return pairs, np.array(gaps)


def _medoid(planes: Array) -> Array:
    return np.asarray(planes[np.linalg.norm(planes[:, None] - planes, axis=2).sum(1).argmin()])


def _watched(pairs: Sequence[ShapePair], gaps: Array) -> list[ShapePair]:
    """The pairs that may meet, with their margins. One that is snug by design gets less."""
    least, usual, widest = np.quantile(gaps, [0, 0.5, 0.9], axis=1)
    safety = np.minimum(SAFETY, widest - 2 * SAFETY).tolist()
    return [
        dataclasses.replace(pair, margin=max(pair.margin + safety[index], HULL_MARGIN))
        for index, pair in enumerate(pairs)
        if least[index] < RESERVE * (usual[index] - least[index])
    ]


def _simplified(frame: int, corners: Array, margin: float) -> Shape:
    """At most MAX_CORNERS of `corners`, under a skin that covers the others."""
    if len(corners) <= MAX_CORNERS:
        return Shape(frame, corners, margin)
    kept = simple_hull(corners, MAX_CORNERS)
    planes = ConvexHull(kept, qhull_options="QJ").equations
    left_out = float(np.max(float32(corners) @ planes[:, :3].T + planes[:, 3]))
    return Shape(frame, kept, margin + round(left_out, 6))
