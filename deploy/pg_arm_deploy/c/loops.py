"""One statement for every element of a tensor, as a C function that compilers can vectorise."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.c.formulas import Access, Buffer, Formula, literal

VECTOR = 8  # floats in a vector register, for the guess at a loop's cost
LOOP_COST = 2  # of starting a loop, in loads


class Kernel(NamedTuple):
    """A function's parameters and body, and the buffer and offset to pass for each parameter."""

    definition: str
    arguments: list[tuple[Buffer, int]]


def loop_order(formula: Formula, reduced: Collection[int] = ()) -> list[int]:
    """The axes from the outermost loop to the innermost, which is the one that reads cheapest.

    It is never a `reduced` one if there is another: a sum in a fixed order cannot be vectorised.
    """
    shape = formula.shape
    strides = [each.strides() for each in formula.accesses() if not each.is_constant]

    def cost(axis: int) -> float:
        size, scattered = shape[axis], sum(each[axis] not in (0, 1) for each in strides)
        vectors = size // VECTOR + (size % VECTOR).bit_count()
        return scattered + (LOOP_COST + (len(strides) + 1) * vectors) / size

    kept = [axis for axis in range(len(shape)) if axis not in reduced]
    kept.sort(key=lambda axis: -max((abs(each[axis]) for each in strides), default=0))
    inner = sorted((axis for axis in reversed(kept) if shape[axis] > 1), key=cost)[:1]
    return [*(axis for axis in kept if axis not in inner), *reduced, *inner]


def kernel(statement: Formula, order: Sequence[int], repeatable: bool, lanes: int = 1) -> Kernel:
    """With several `lanes`, each place in a buffer that is not constant holds that many floats."""
    statement = statement.moved(lambda places: np.transpose(places, order))
    parts = [part if isinstance(part, str) else _laid_out(part) for part in statement.parts]
    accesses = [part for part in parts if isinstance(part, Access)]
    loops = _merged_axes(statement.shape, [access.strides() for access in accesses])

    starts: dict[Buffer, int] = {}
    for access in accesses:
        starts[access.buffer] = min(starts.get(access.buffer, 2**62), int(access.places.min()))
    names = {buffer: f"p{number}" for number, buffer in enumerate(starts)}

    def text(access: Access) -> str:
        strides, offset = access.strides(), int(access.places.flat[0]) - starts[access.buffer]
        terms = [f"{strides[axis]} * i{n}" for n, axis in enumerate(loops) if strides[axis]]
        index = " + ".join([*terms, str(offset)] if offset or not terms else terms)
        if lanes > 1 and access.buffer.values is None:
            index = f"({index}) * {lanes} + lane"
        name = names[access.buffer]
        return f"({name} + {index})" if access.mode == "address" else f"{name}[{index}]"

    written = {access.buffer for access in accesses if access.mode == "write"}
    parameters = (f"{'const ' * (b not in written)}float *restrict {names[b]}" for b in starts)
    line = "".join(part if isinstance(part, str) else text(part) for part in parts) + ";"
    nests = [[range(size) for size in loops.values()]]
    if lanes > 1:
        line = f"EACH_LANE {line}"
    elif loops and repeatable:
        *outer, inner = nests[0]
        nests = [[*outer, span] for span in _whole_vectors(len(inner))]
    body = "".join(_nest(spans, line) for spans in nests)
    return Kernel(f"({', '.join(parameters)}) {{\n{body}}}", list(starts.items()))


def _whole_vectors(size: int) -> list[range]:
    """Spans that cover `size` elements. One vector that overlaps is quicker than a few scalars."""
    left = size % VECTOR
    if size < VECTOR or left.bit_count() < 2:
        return [range(size)]
    return [range(size - left), range(size - (1 << left.bit_length()), size)]


def _nest(spans: Sequence[range], statement: str) -> str:
    lines = [f"for (int i{n} = {s.start}; i{n} < {s.stop}; i{n}++)" for n, s in enumerate(spans)]
    return "".join(f"{'  ' * depth}{line}\n" for depth, line in enumerate([*lines, statement], 1))


def _laid_out(access: Access) -> Access | str:
    """A constant as a table in the order of the loops, or as a literal if it is one number."""
    if access.buffer.values is None or not access.is_constant:
        return access
    places = access.places
    for axis in range(places.ndim):
        if np.all(places == (first := places.take([0], axis))):
            places = first
    values = access.buffer.values[places]
    if values.size == 1:
        return literal(values.item())
    table = np.arange(values.size).reshape(values.shape)
    return Access(Buffer(values.size, values.ravel()), np.broadcast_to(table, access.places.shape))


def _merged_axes(shape: Sequence[int], strides: list[list[int]]) -> dict[int, int]:
    """Each loop's length, by the axis whose strides it takes. One loop serves for neighbouring
    axes if every access runs through them evenly."""
    loops: dict[int, int] = {}
    for axis, size in enumerate(shape):
        if size > 1:
            outer = max(loops, default=None)
            joins = outer is not None and all(each[outer] == each[axis] * size for each in strides)
            loops[axis] = size * loops.popitem()[1] if joins else size
    return loops
