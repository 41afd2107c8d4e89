"""Array code that runs on NumPy in simulation and is traced through torch for export."""

import dataclasses
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, TypeAlias, TypeVar

import numpy as np
from array_api_compat import array_namespace
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Tensor: TypeAlias = Any  # A NumPy array or a torch tensor: the array API has no static type.
Constants = TypeVar("Constants")

# NumPy implements the array API itself. These skip wrappers that cost more than a small job does.
_DIRECT = {
    "sum": np.add.reduce, "min": np.minimum.reduce, "max": np.maximum.reduce,
    "argmin": np.ndarray.argmin, "argmax": np.ndarray.argmax, "clip": np.ndarray.clip,
    "reshape": np.ndarray.reshape, "permute_dims": np.ndarray.transpose,
    "astype": np.ndarray.astype, "matrix_transpose": attrgetter("mT"),
}  # fmt: skip
_NUMPY = SimpleNamespace(**vars(np) | _DIRECT)


def namespace(array: Tensor) -> Any:
    """The array API for `array`. Its reductions need an `axis`."""
    return _NUMPY if isinstance(array, np.ndarray) else array_namespace(array)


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


def split(values: Tensor, widths: Sequence[int], axis: int) -> list[Tensor]:
    """Consecutive slices along `axis`, which export as one node."""
    if not isinstance(values, np.ndarray):
        return list(values.split(list(widths), axis))
    ends = pairwise(accumulate(widths, initial=0))
    return [values[(*axis * [slice(None)], slice(*each))] for each in ends]


def sign(values: Tensor) -> Tensor:
    """`sign`, without the two nodes that the array API would export for NaN."""
    return np.sign(values) if isinstance(values, np.ndarray) else values.sign()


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
