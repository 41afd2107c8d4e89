"""A tensor as a C expression for one of its elements.

Every element is a float, which holds a boolean, or an integer up to 2²⁴, exactly.
"""

import dataclasses
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pg_arm_deploy.base.arrays import Array

Shape = tuple[int, ...]


@dataclass(eq=False)
class Buffer:
    """Floats in a row: `values` that are constant, an `argument` of the tick, or else scratch."""

    size: int
    values: Array | None = None
    argument: str | None = None


@dataclass(frozen=True, eq=False)
class Access:
    """For each element of a tensor, its place in a buffer.

    Attributes:
        mode: An `address` stands for a pointer to that place, and the others for the float there.
    """

    buffer: Buffer
    places: Array
    mode: Literal["read", "write", "address"] = "read"

    @property
    def is_constant(self) -> bool:
        """If so, its values can be laid out in whatever order suits the loop that reads them."""
        return self.buffer.values is not None and self.mode == "read"

    def strides(self) -> list[int]:
        """From the first element to its neighbour along each axis."""
        places, first = self.places, (0,) * self.places.ndim
        return [
            int(places[(*first[:axis], 1, *first[axis + 1 :])] - places[first]) if size > 1 else 0
            for axis, size in enumerate(places.shape)
        ]

    def is_strided(self) -> bool:
        """Whether the strides lead to every place."""
        grid: Sequence[Array] = np.indices(self.places.shape, sparse=True)
        steps = sum(index * stride for index, stride in zip(grid, self.strides(), strict=True))
        return bool(np.all(self.places == self.places.flat[0] + steps))


@dataclass(frozen=True, eq=False)
class Formula:
    """`parts` are C text and accesses in turn. The places of each access have the same `shape`."""

    parts: tuple[str | Access, ...]
    shape: Shape

    @classmethod
    def of(cls, buffer: Buffer, shape: Shape, start: int = 0) -> "Formula":
        """`buffer` from `start` on, with the last axis running fastest."""
        return cls((Access(buffer, start + np.arange(math.prod(shape)).reshape(shape)),), shape)

    @classmethod
    def constant(cls, values: Array) -> "Formula":
        return cls.of(Buffer(values.size, values.astype(np.float32).ravel()), values.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_stored(self) -> bool:
        """Whether an element takes no more than reading it."""
        return len(self.parts) == 1

    def accesses(self) -> Iterator[Access]:
        return (part for part in self.parts if isinstance(part, Access))

    def values(self) -> Array | None:
        """None unless it is a constant."""
        first = self.parts[0]
        if self.is_stored and isinstance(first, Access) and first.buffer.values is not None:
            return np.asarray(first.buffer.values[first.places])
        return None

    def moved(self, move: Callable[[Array], Array]) -> "Formula":
        """With its elements picked and arranged as `move` does those of an array."""
        parts = (
            part if isinstance(part, str) else dataclasses.replace(part, places=move(part.places))
            for part in self.parts
        )
        return Formula(tuple(parts), np.shape(move(np.empty(self.shape, bool))))

    def sliced(self, axis: int, part: slice) -> "Formula":
        return self.moved(lambda places: places[(*axis * [slice(None)], part)])

    def with_mode(self, mode: Literal["write", "address"]) -> "Formula":
        (access,) = self.accesses()
        return Formula((dataclasses.replace(access, mode=mode),), self.shape)


def filled(template: str, *formulas: Formula) -> Formula:
    """`template` with the formulas in place of {0}, {1} and so on, broadcast to one shape."""
    shape = np.broadcast_shapes(*(formula.shape for formula in formulas))
    wide = [
        each if each.shape == shape else each.moved(lambda places: np.broadcast_to(places, shape))
        for each in formulas
    ]
    parts: list[str | Access] = []
    for index, piece in enumerate(re.split(r"\{(\d+)\}", template)):
        parts += wide[int(piece)].parts if index % 2 else filter(None, [piece])
    return Formula(tuple(parts), shape)


def literal(number: float) -> str:
    """The C constant that reads back as exactly this float32."""
    if math.isnan(number):
        return "NAN"
    digits = "INFINITY" if math.isinf(number) else str(np.float32(abs(number))) + "f"
    return f"(-{digits})" if math.copysign(1, number) < 0 else digits
