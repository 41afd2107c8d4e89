"""Shapes built round a tool: a cubby that it reaches into from the front, or a bin from above.

Lengths are in reaches. A nook's own axes are `in` (the way that the tool entered), `side` and
`across`, which is up in a cubby.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.shape_rows import Kind

IN, SIDE, ACROSS = range(3)
WALL_DISTANCE, END_DISTANCE, DEPTH = (0.08, 0.6), (0.03, 0.5), (0.02, 0.45)
THICKNESS, OVERHANG, TIER = (0.01, 0.06), 0.4, (0.2, 0.5)
ITEM_WIDTH, ITEM_HEIGHT, ITEMS = (0.02, 0.25), (0.08, 0.45), 4
BAR = (0.02, 0.2)  # how much of the opening a bar or a lip takes
DIVIDER_EDGE = (0.3, 0.65)  # from the base
TILTED = 0.12  # The share of nooks that lie along the tool, however that points.


class Drawn(NamedTuple):
    """Rows (nooks, shapes, 11), and how each could make room, (nooks, shapes, 3)."""

    rows: Array
    outward: Array


def draw_nooks(rng: np.random.Generator, tool: Array, pointing: Array, up: Array) -> Drawn:
    """Round each `tool` (nooks, 3), which points along the unit vector `pointing`."""
    count, axes = len(tool), _axes(rng, tool, pointing, up)
    lower = -np.column_stack([rng.uniform(*DEPTH, count), _spread(rng, WALL_DISTANCE, (count, 2))])
    upper = np.column_stack(
        [_spread(rng, END_DISTANCE, count), _spread(rng, WALL_DISTANCE, (count, 2))]
    )
    thick, closed = _spread(rng, THICKNESS, count), rng.uniform(0.35, 1, count)
    boards: list[tuple[Array, Array, Array, Array]] = []

    def board(axis: int, side: int, chance: Array | float, further: Array | float = 0) -> None:
        overhang = OVERHANG * rng.random((2, count, 3)) * (rng.random((count, 3)) < 0.3)
        overhang[0, :, IN] = 0
        low, high = lower - thick[:, None] - overhang[0], upper + thick[:, None] + overhang[1]
        face = (upper if side > 0 else lower)[:, axis] + side * further
        low[:, axis], high[:, axis] = np.sort([face, face + side * thick], axis=0)
        boards.append((low, high, side * np.eye(3)[count * [axis]], rng.random(count) < chance))

    board(IN, 1, closed)
    for side in (1, -1):
        board(SIDE, side, closed)
        board(ACROSS, side, closed if side > 0 else 0.95)
        board(ACROSS, side, 0.35, rng.uniform(*TIER, count))
    for side in (1, -1):
        low, high, rows = lower.copy(), upper.copy(), np.arange(count)
        axis, high[:, IN] = np.where(rng.random(count) < 0.75, ACROSS, SIDE), lower[:, IN] + thick
        edge = (upper if side > 0 else lower)[rows, axis] * rng.uniform(0.6, 1, count)
        low[rows, axis], high[rows, axis] = np.sort(
            [edge, edge + side * _spread(rng, BAR, count)], 0
        )
        boards.append((low, high, side * np.eye(3)[axis], rng.random(count) < 0.25))

    low, high, outward, kept = (np.stack(each, axis=1) for each in zip(*boards, strict=True))
    turns = np.broadcast_to(Rotation.from_matrix(axes).as_quat()[:, None], (*kept.shape, 4))
    centres = tool[:, None] + (low + high) / 2 @ axes.mT
    rows = np.dstack([Kind.BOX * kept, centres, turns, high - low])
    items = _items(rng, tool, axes, lower, upper, up)
    return Drawn(np.hstack([rows, items.rows]), np.hstack([outward @ axes.mT, items.outward]))


def draw_dividers(rng: np.random.Generator, origin: Array, tool: Array, up: Array) -> Drawn:
    """A plate between two places of the tool (count, 3), which the arm must pull in to pass: a
    table top between a high one and a low one, or else a wall that points at the base."""
    count, way = len(tool), tool - origin
    middle = origin + rng.uniform(0.3, 0.7, (count, 1)) * way
    out = middle + rng.normal(0, 0.1, (count, 3))
    out = unit(out - np.outer(out @ up, up))
    axes = np.stack([out, np.cross(up, out), np.broadcast_to(up, out.shape)], axis=2)
    is_level = np.abs(way @ up) > rng.uniform(0.15, 0.5, count)
    size = rng.uniform(0.3, (1.0, 1.8, 1.0), (count, 3))
    size[np.arange(count), np.where(is_level, 2, 1)] = _spread(rng, THICKNESS, count)
    edge = rng.uniform(*DIVIDER_EDGE, count) - np.sum(middle * out, axis=1)
    centre = middle + (edge + size[:, 0] / 2)[:, None] * out
    centre -= np.outer(~is_level * rng.uniform(0, 0.5, count) * size[:, 2], up)
    kind = Kind.BOX * (is_level | (rng.random(count) < 0.5))
    rows = np.column_stack([kind, centre, Rotation.from_matrix(axes).as_quat(), size])
    return Drawn(rows[:, None], out[:, None])


def draw_strays(rng: np.random.Generator, near: Array) -> Drawn:
    """A ball, a post, a bar or a plate, turned any way or upright, at each of `near` (…, 3)."""
    shape = near.shape[:-1]
    kind = rng.choice([Kind.BOX, Kind.CYLINDER, Kind.SPHERE], shape)
    size = _spread(rng, (0.03, 0.4), (*shape, 3))
    size[..., 0] = np.where(kind == Kind.BOX, size[..., 0], rng.uniform(0.04, 0.24, shape))
    size[..., 1] = np.where(kind == Kind.BOX, size[..., 1], size[..., 0])
    size[..., 2] = np.where(kind == Kind.SPHERE, size[..., 0], 2 * size[..., 2])
    turn = rng.normal(size=(*shape, 4))
    turn[..., :2] *= rng.random((*shape, 1)) < 0.4
    rows = np.concatenate([kind[..., None], near, unit(turn), size], axis=-1)
    return Drawn(rows, unit(rng.normal(size=near.shape)))


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))


def _axes(rng: np.random.Generator, tool: Array, pointing: Array, up: Array) -> Array:
    """(nooks, 3, 3), a column an axis. A cubby faces the base or the tool, or between the two."""
    count = len(tool)
    facing = unit(tool) * rng.random((count, 1)) + pointing + rng.normal(0, 0.12, (count, 3))
    level = unit(facing - np.outer(facing @ up, up))
    is_bin = (pointing @ up < rng.uniform(-0.9, -0.5, count))[:, None]
    inward = np.where(is_bin, -up, level)
    inward = np.where(rng.random((count, 1)) < TILTED, pointing, inward)
    side = unit(np.cross(np.where(is_bin, level, up), inward) + rng.normal(0, 1e-6, (count, 3)))
    return np.stack([inward, side, np.cross(inward, side)], axis=2)


def _items(
    rng: np.random.Generator, tool: Array, axes: Array, lower: Array, upper: Array, up: Array
) -> Drawn:
    """Upright cans, cartons and plates, standing on the nook's floor near the tool."""
    shape = (len(tool), ITEMS)
    ends = (np.maximum(lower, -0.35)[:, None], np.minimum(upper, 0.35)[:, None])
    offsets = rng.uniform(*ends, (*shape, 3)) @ axes.mT
    heights = up @ axes
    floor = np.minimum(lower * heights, upper * heights).sum(axis=1)
    kind = rng.choice([Kind.BOX, Kind.CYLINDER], shape, p=[0.65, 0.35])
    size = np.dstack([_spread(rng, ITEM_WIDTH, (*shape, 2)), _spread(rng, ITEM_HEIGHT, shape)])
    size[kind == Kind.CYLINDER, :2] = size[kind == Kind.CYLINDER, :2].min(axis=1, keepdims=True)
    level = offsets - (offsets @ up)[..., None] * up
    centres = tool[:, None] + level + (floor[:, None] + size[..., 2] / 2)[..., None] * up
    spins = Rotation.from_rotvec(np.outer(rng.uniform(0, np.pi, kind.size), up))
    turns = (spins * Rotation.align_vectors(up, [0, 0, 1])[0]).as_quat().reshape(*shape, 4)
    kind *= rng.random(shape) < rng.random((len(tool), 1))
    return Drawn(np.dstack([kind, centres, turns, size]), unit(level))


def _spread(
    rng: np.random.Generator, ends: tuple[float, float], shape: int | tuple[int, ...]
) -> Array:
    """Evenly on a logarithmic scale."""
    return np.exp(rng.uniform(np.log(ends[0]), np.log(ends[1]), shape))
