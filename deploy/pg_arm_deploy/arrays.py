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


def float32(values: Any) -> Array:
    return np.ascontiguousarray(values, dtype=np.float32)
