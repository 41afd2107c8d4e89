"""The numbers that describe a scene, checked for the mistakes that people make in them."""

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError

# Past these a length is in another unit: 10 is a position of 0.1 m in centimetres.
MAX_POSITION, MAX_SIZE = 10.0, 20.0  # m
MIN_SIZE = 1e-5  # m; thinner than any foil, and still many steps of a float32 position
IN_METRES = "Lengths are in metres."


def finite(name: str, values: ArrayLike, count: int) -> Array:
    """Exactly `count` finite numbers, (count,). Text and truth values are not numbers."""
    items = np.array(values, object).ravel()
    is_number = [isinstance(x, int | float | np.number) and not isinstance(x, bool) for x in items]
    if len(items) != count or not all(is_number) or not all(abs(x) < 1e300 for x in items):
        expected = "a finite number" if count == 1 else f"{count} finite numbers"
        raise PgArmError(f"{name} is {values!r:.100}; it must be {expected}.")
    return items.astype(float)


def lengths(name: str, values: ArrayLike, count: int) -> Array:
    found = finite(name, values, count)
    if found.min() < MIN_SIZE:
        raise PgArmError(f"{name} is {values!r}; it must be above 0, and at least {MIN_SIZE:g} m.")
    if found.max() > MAX_SIZE:
        raise PgArmError(f"{name} is {values!r}, which is over {MAX_SIZE:g} m. {IN_METRES}")
    return found


def point(name: str, values: ArrayLike) -> Array:
    found = finite(name, values, 3)
    if np.abs(found).max() > MAX_POSITION:
        raise PgArmError(f"{name} is {values!r}, over {MAX_POSITION:g} m away. {IN_METRES}")
    return found
