"""Array code that runs on NumPy in simulation and is traced through torch for export."""

import dataclasses
import math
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
Rows = TypeVar("Rows")


def _vector_norm(values: Array, **along: Any) -> Array:
    return np.sqrt(np.add.reduce(values * values, **along))


# NumPy implements the array API itself. These skip wrappers that cost more than a small job does.
_DIRECT = {
    "sum": np.add.reduce, "min": np.minimum.reduce, "max": np.maximum.reduce,
    "argmin": np.ndarray.argmin, "argmax": np.ndarray.argmax, "clip": np.ndarray.clip,
    "reshape": np.ndarray.reshape, "permute_dims": np.ndarray.transpose,
    "astype": np.ndarray.astype, "matrix_transpose": attrgetter("mT"), "concat": np.concatenate,
    "linalg": SimpleNamespace(vector_norm=_vector_norm),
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


def to_unit_range(values: Tensor) -> Tensor:
    return namespace(values).clip(values, 0.0, 1.0)


def on_rows(needed: Tensor, compute: Callable[..., Rows], otherwise: Rows, *given: Any) -> Rows:
    """`compute(*given)` in the rows that `needed` (batch, 1) marks, and `otherwise` in the rest.

    NumPy works out those rows alone. An exported graph works out all, or none if none is needed.
    Arguments and results are arrays with the batch first, or named tuples or dicts of them.
    Each result has the shape of its like in `otherwise`.
    """
    if not isinstance(needed, np.ndarray):
        xp, mark = namespace(needed), needed | needed  # Export makes an `If` of this mark.

        def chosen(new: Tensor, old: Tensor) -> Tensor:
            if new.ndim <= 2:
                return xp.where(mark, new, old)
            shape = [int(size) for size in new.shape[1:]]
            flat = (xp.reshape(each, (-1, math.prod(shape))) for each in (new, old))
            return xp.reshape(xp.where(mark, *flat), (-1, *shape))

        return map_leaves(chosen, compute(*given), otherwise)
    rows = np.flatnonzero(needed)
    if len(rows) in (0, len(needed)):
        return compute(*given) if len(rows) else otherwise

    def merged(new: Array, old: Array) -> Array:
        whole = old.copy()
        whole[rows] = new
        return whole

    found = compute(*(map_leaves(lambda leaf: leaf[rows], tree) for tree in given))
    return map_leaves(merged, found, otherwise)


def map_leaves(function: Callable[..., Tensor], tree: Any, *others: Any) -> Any:
    """`function` of each array in nested named tuples and dicts, and of its like in `others`."""
    if isinstance(tree, dict):
        return {k: map_leaves(function, v, *(o[k] for o in others)) for k, v in tree.items()}
    if isinstance(tree, tuple):
        return type(tree)(
            *(map_leaves(function, *each) for each in zip(tree, *others, strict=True))
        )
    return function(tree, *others)


def named_leaves(tree: Any, name: str = "") -> dict[str, Tensor]:
    """Each array in nested named tuples and dicts, by its path, such as `motion.setpoint`."""
    if not isinstance(tree, tuple | dict):
        return {name[1:]: tree}
    named = tree if isinstance(tree, dict) else tree._asdict()  # type: ignore[attr-defined]
    parts = (named_leaves(part, f"{name}.{key}") for key, part in named.items())
    return {path: leaf for part in parts for path, leaf in part.items()}
