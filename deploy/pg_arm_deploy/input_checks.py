"""From what a user gave for one of the exported file's inputs, to a float32 batch of it."""

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION, SIZE, WIDTH, Kind

MAX_GOAL = 100.0  # m
MAX_READING = 1e4  # rad or m
MIN_QUATERNION = 1e-6
MIN_TOOL_SPEED = 0.001  # m/s; any slower could not be told from a stall
# By kind: which of a row's three sizes the file reads.
SIZES_READ = np.array([[0, 0, 0], [1, 1, 1], [1, 0, 1], [1, 0, 0]], bool)
Dimensions = tuple[int, ...]


def checked(name: str, values: ArrayLike, width: int, bound: float) -> Array:
    """One row of `width` finite numbers, or a batch of them, as (batch, width) float32."""
    array = numbers(name, values, 2)
    if array.ndim != 2 or array.shape[1] != width or not array.size:
        raise PgArmError(f"{name} needs {width} numbers; its shape is {np.shape(values)}.")
    if not np.abs(array).max() <= bound:
        wrong = array[~(np.abs(array) <= bound).all(axis=1)][0]
        raise PgArmError(f"{name} must be finite and within ±{bound:g}; got {wrong}.")
    return array.astype(np.float32)


def numbers(name: str, values: ArrayLike, axes: int) -> Array:
    try:
        return np.array(values, float, ndmin=axes)
    except (TypeError, ValueError):
        raise PgArmError(f"{name} is not an array of numbers: {values!r:.200}.") from None


def checked_vector(name: str, values: ArrayLike, dimensions: Dimensions) -> Array:
    return checked(name, values, dimensions[0], MAX_GOAL)


def checked_switch(name: str, values: ArrayLike, dimensions: Dimensions) -> Array:
    switch = checked(name, numbers(name, values, 1).reshape(-1, 1), 1, MAX_GOAL)
    require(bool(np.all((switch == 0) | (switch == 1))), name, values, "true or false")
    return switch


def checked_speed(name: str, values: ArrayLike, dimensions: Dimensions) -> Array:
    speed = checked(name, numbers(name, values, 1).reshape(-1, 1), 1, MAX_GOAL)
    holds = bool(np.all((speed == 0) | (speed >= MIN_TOOL_SPEED)))
    require(holds, name, values, f"at least {MIN_TOOL_SPEED} m/s, or 0 for no cap")
    return speed


def checked_quaternion(name: str, values: ArrayLike, dimensions: Dimensions) -> Array:
    """All zeros pass, as a scene file takes them for any orientation."""
    quaternion = checked(name, values, 4, 1e6)
    largest = np.abs(quaternion).max(axis=1)
    if np.any((largest > 0) & (largest < MIN_QUATERNION)):
        raise zero_quaternion(name)
    return quaternion


def zero_quaternion(name: str) -> PgArmError:
    return PgArmError(f"{name} is a zero quaternion. No turn at all is 0 0 0 1.")


def checked_obstacles(name: str, values: ArrayLike, dimensions: Dimensions) -> Array:
    spheres = _spheres(values)
    return _padded(name, spheres, spheres[..., 3] > 0, dimensions[0], "max_obstacles")


def checked_shapes(name: str, values: ArrayLike, dimensions: Dimensions) -> Array:
    rows = _shapes(name, values)
    return _padded(name, rows, rows[..., KIND] > 0, dimensions[0], "max_shapes")


def checked_carried(name: str, values: ArrayLike, dimensions: Dimensions) -> Array:
    return _shapes(name, checked(name, values, WIDTH, MAX_GOAL))[0]


def with_spheres(shapes: ArrayLike | None, obstacles: ArrayLike) -> Array:
    """The rows of `shapes`, and after them `obstacles` as such rows, (batch, count, 11)."""
    spheres = _spheres(obstacles)
    added = np.zeros((*spheres.shape[:2], WIDTH), np.float32)
    added[..., KIND] = np.where(spheres[..., 3] > 0, Kind.SPHERE, Kind.UNUSED)
    added[..., CENTRE], added[..., SIZE] = spheres[..., :3], 2 * spheres[..., 3:]
    added[..., QUATERNION] = 0, 0, 0, 1
    parts = _shapes("shapes", () if shapes is None else shapes), added
    arms = max(map(len, parts))
    require(len(added) in (1, arms), "The batch size of obstacles", len(added), f"1 or {arms}")
    require(len(parts[0]) in (1, arms), "The batch size of shapes", len(parts[0]), f"1 or {arms}")
    return np.concatenate([np.broadcast_to(p, (arms, *p.shape[1:])) for p in parts], axis=1)


def _spheres(values: ArrayLike) -> Array:
    spheres = _rows("obstacles", values, 4, "x, y, z and radius")
    if (least := spheres[..., 3].min(initial=0)) < 0:
        raise PgArmError(f"An obstacle's radius is negative: {least:g}.")
    return spheres


def _shapes(name: str, values: ArrayLike) -> Array:
    rows = _rows(name, values, WIDTH, "kind, centre, quaternion and size, 11 numbers")
    kinds = rows[..., KIND].astype(int).clip(0, len(Kind) - 1)
    is_turned = (kinds == Kind.BOX) | (kinds == Kind.CYLINDER)
    faults = {
        "a kind other than 0 (unused), 1 (box), 2 (cylinder), 3 (sphere)": kinds != rows[..., KIND],
        "a size that is not above 0": (SIZES_READ[kinds] & (rows[..., SIZE] <= 0)).any(axis=2),
        "a zero quaternion": is_turned & (np.abs(rows[..., QUATERNION]).max(2) < MIN_QUATERNION),
    }
    for fault, is_wrong in faults.items():
        if is_wrong.any():
            raise PgArmError(f"A row of {name} has {fault}: {rows[is_wrong][0]}.")
    return rows


def _rows(name: str, values: ArrayLike, width: int, columns: str) -> Array:
    """(batch, count, width), where the count may be 0."""
    given = numbers(name, values, 3)
    if not given.size:
        return np.zeros((max(len(given), 1), 0, width), np.float32)
    if given.ndim != 3 or given.shape[2] != width:
        raise PgArmError(f"{name} needs rows of {columns}; its shape is {np.shape(values)}.")
    return checked(name, given.reshape(-1, width), width, MAX_GOAL).reshape(given.shape)


def _padded(name: str, rows: Array, is_used: Array, most: int, setting: str) -> Array:
    """`rows`, with as many unused ones as make `most`. No used row is ever left out."""
    if rows.shape[1] > most:
        if (count := is_used.sum(axis=1).max()) > most:
            raise PgArmError(
                f"There are {count} {name}, and this policy takes {most}. "
                f"Train it with a larger sim.{setting}."
            )
        used_first = np.argsort(~is_used, axis=1, kind="stable")[:, :most, None]
        return np.take_along_axis(rows, used_first, axis=1)
    padded = np.zeros((len(rows), most, rows.shape[2]), np.float32)
    padded[:, : rows.shape[1]] = rows
    return padded
