"""Choosing the shapes and pairs that the collision guard watches."""

from dataclasses import dataclass

import numpy as np

from pg_arm_assets.errors import DescriptionError
from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_envs.build.hull_tree import HullTree
from pg_arm_envs.collision.gjk import SeparatingPlane, Separation
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.model.shapes import GuardShapes, ShapePair
from pg_arm_envs.model.workcell import Workcell
from pg_arm_envs.sim.bullet.checker import CollisionChecker

MAX_PAIRS = 2000
ENOUGH_PAIRS = 120  # Past so many, a tick costs more than a rare false overlap does.
HULL_MARGIN = 0.001  # m that PyBullet adds around a hull
SAFETY = 0.0015  # m between padded shapes
ITERATIONS, SURE_ITERATIONS = 8, 16
RESERVE = 0.15  # of a gap's spread, by which a configuration not tried may beat the least gap seen
# Shares of the free configurations in which the guard may find an overlap where there is none.
FALSE_OVERLAP, CROWDED_FALSE_OVERLAP, UNUSABLE = 0.0005, 0.01, 0.5
UP = np.array([0.0, 0, 1])


@dataclass(frozen=True, eq=False)
class Candidate:
    """Two hulls that can meet.

    Attributes:
        parts: The workcell's parts that they cover.
        margin: As in `ShapePair`, like `plane`.
        inside: Marks the configurations in which they are within that margin.
    """

    parts: tuple[int, int]
    first: HullTree
    second: HullTree
    margin: float
    plane: Array
    inside: Array


def guard_shapes(checker: CollisionChecker, positions: Array) -> GuardShapes:
    """`positions` (count, joints) try the joints' whole range.

    A part counts as one hull, which is halved for as long as it walls off free configurations.
    Pairs that stay apart in all of them, with room to spare, are left out.
    """
    workcell = checker.world.workcell
    description, trees = workcell.description, _hull_trees(workcell)
    frames = Kinematics.of(description).frames(float32(positions))
    count = len(description.segments)
    parts = [(b, a) if b >= count else (a, b) for a, b in checker.pairs]
    found = (_candidate((a, b), trees[a], trees[b], frames) for a, b in parts)
    pairs = [pair for pair in found if pair]
    doubtful = np.any([np.zeros(len(frames), bool), *(pair.inside for pair in pairs)], axis=0)
    free = ~doubtful
    free[doubtful] = checker.is_free(positions[doubtful])
    pairs = _refined(pairs, frames, free)
    for pair in pairs:
        if np.sum(pair.inside & free) > UNUSABLE * np.sum(free):
            first, second = (workcell.part_names[part] for part in pair.parts)
            raise DescriptionError(
                f"'{first}' and '{second}' are within the guard's margin wherever the arm is, so "
                "it could not move. Part their collision shapes, or disable the pair in an SRDF."
            )

    tool = HullTree(description.tool_segment, description.tool[None, :3, 3], HULL_MARGIN)
    outlines = [trees[part] for part in range(1, count) if part in trees]
    outlines += [] if description.tool_segment in trees else [tool]
    if not pairs:  # The guard needs a pair to watch, and this one never meets.
        beyond = HullTree(0, -2 * workcell.extent * UP[None], HULL_MARGIN)
        pairs = [Candidate((0, tool.frame), beyond, tool, 0.0, UP, free)]
    used = list(dict.fromkeys(outlines + [x for pair in pairs for x in (pair.first, pair.second)]))
    return GuardShapes(
        [tree.shape for tree in used],
        [ShapePair(used.index(p.first), used.index(p.second), p.margin, p.plane) for p in pairs],
        list(range(len(outlines))),
    )


def _hull_trees(workcell: Workcell) -> dict[int, HullTree]:
    segments = workcell.description.segments
    trees = {n: HullTree.of(n, x.hulls, HULL_MARGIN) for n, x in enumerate(segments) if x.hulls}
    for part, obstacle in enumerate(workcell.obstacles, len(segments)):
        trees[part] = HullTree(0, *obstacle.hull())
    return trees


def _refined(pairs: list[Candidate], frames: Array, free: Array) -> list[Candidate]:
    """Halves a hull of the pair that most often overlaps in `free` configurations, and again."""
    while True:
        if len(pairs) > MAX_PAIRS:
            raise DescriptionError(
                f"Over {MAX_PAIRS} pairs of collision shapes can meet. Use fewer shapes."
            )
        false = {p: p.inside & free for p in pairs if p.first.halves or p.second.halves}
        allowed = FALSE_OVERLAP if len(pairs) < ENOUGH_PAIRS else CROWDED_FALSE_OVERLAP
        if np.any(list(false.values()), axis=0).sum() <= allowed * free.sum():
            return pairs
        worst = max(false, key=lambda pair: false[pair].sum())
        options = [
            [(half, worst.second) for half in worst.first.halves],
            [(worst.first, half) for half in worst.second.halves],
        ]
        left = [_overlaps(option, frames[false[worst]]) if option else np.inf for option in options]
        halves = (_candidate(worst.parts, *each, frames) for each in options[np.argmin(left)])
        pairs = [pair for pair in pairs if pair is not worst] + [x for x in halves if x]


def _overlaps(pairs: list[tuple[HullTree, HullTree]], frames: Array) -> float:
    """How deep inside the margin the deepest of `pairs` is, summed over `frames` [m]."""
    gaps = np.min([_solved(*pair, frames, SURE_ITERATIONS).gap[0] for pair in pairs], axis=0)
    return float(np.clip(SAFETY - gaps, 0, SAFETY).sum())


def _candidate(
    parts: tuple[int, int], first: HullTree, second: HullTree, frames: Array
) -> Candidate | None:
    """None if the two never come close. A pair that is snug by design gets less margin."""
    found = _solved(first, second, frames, ITERATIONS)
    gaps = found.gap[0]
    least, usual, widest = np.quantile(gaps, [0, 0.5, 0.9]).tolist()
    if least >= max(RESERVE * (usual - least), SAFETY):
        return None
    padding = first.shape.padding + second.shape.padding
    margin = max(padding + min(SAFETY, widest - 2 * SAFETY), HULL_MARGIN)
    planes = found.plane[:, 0, :: len(frames) // 100 + 1].T
    medoid = planes[np.linalg.norm(planes[:, None] - planes, axis=2).sum(axis=1).argmin()]
    return Candidate(parts, first, second, margin, medoid.astype(float), gaps < margin - padding)


def _solved(first: HullTree, second: HullTree, frames: Array, iterations: int) -> SeparatingPlane:
    """The gap is that between the padded shapes."""
    pair = ShapePair(0, 1, first.shape.padding + second.shape.padding, UP)
    separation = Separation.of([first.shape, second.shape], [pair], frames.shape[2] // 4)
    return separation.solve(separation.place(frames), iterations)
