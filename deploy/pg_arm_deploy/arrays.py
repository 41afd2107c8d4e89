"""Array code that runs on NumPy in simulation and is traced through torch for export."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from array_api_compat import array_namespace
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Tensor: TypeAlias = Any  # A NumPy array or a torch tensor: the array API has no static type.
Constants = TypeVar("Constants")


def namespace(array: Tensor) -> Any:
    """The array API for `array`. NumPy implements it itself, and is faster unwrapped."""
    return np if isinstance(array, np.ndarray) else array_namespace(array)


def map_arrays(constants: Constants, convert: Callable[[Array], Tensor]) -> Constants:
    """A copy of nested dataclasses, with each NumPy array converted."""
    if isinstance(constants, np.ndarray):
        converted: Constants = convert(constants)
        return converted
    if not dataclasses.is_dataclass(constants) or isinstance(constants, type):
        return constants
    fields = {name: map_arrays(value, convert) for name, value in vars(constants).items()}
    return dataclasses.replace(constants, **fields)


def taken(values: Tensor, indices: Tensor, axis: int) -> Tensor:
    """`take`, which exports as one node, and is faster on NumPy than indexing."""
    if isinstance(values, np.ndarray):
        return values.take(indices, axis)
    return values[(*axis * [slice(None)], indices)]


def packed(values: Tensor) -> Tensor:
    """After axes have been moved, NumPy is slow until the memory follows them."""
    return np.ascontiguousarray(values) if isinstance(values, np.ndarray) else values


def as_index(values: Tensor) -> Tensor:
    xp = namespace(values)
    return xp.astype(values, xp.int64)


def as_float(values: Tensor) -> Tensor:
    xp = namespace(values)
    return xp.astype(values, xp.float32)


def between(values: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """`clip`, for bounds that are arrays."""
    xp = namespace(values)
    return xp.minimum(xp.maximum(values, lower), upper)


def float32(values: Any) -> Array:
    return np.ascontiguousarray(values, dtype=np.float32)
