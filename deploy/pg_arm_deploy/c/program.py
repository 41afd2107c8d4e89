"""The tick as a list of calls, and the memory that they share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.c.formulas import Buffer, Formula, Shape, filled, literal
from pg_arm_deploy.c.loops import VECTOR, kernel, loop_order

NUMBERS_A_LINE = 8


class Line(NamedTuple):
    """A line of the tick, with {} for its pointers."""

    text: str
    pointers: Sequence[tuple[Buffer, int]] = ()


class Code(NamedTuple):
    """C text: the constants and functions, and the tick's body, which needs `scratch` floats."""

    definitions: str
    body: str
    scratch: int


class Program:
    """For one row of a batch; or for as many as it has `lanes`, side by side in every buffer."""

    def __init__(self, lanes: int = 1) -> None:
        self.lanes = lanes
        self.lines: list[Line] = []
        self._functions: dict[str, str] = {}  # names by definition, so that equal loops are one

    def run(
        self, statement: Formula, order: Sequence[int] | None = None, repeatable: bool = True
    ) -> None:
        """Carry out `statement` for each element, in loops over the axes in this `order`.

        Args:
            repeatable: Whether it gives the same if some of the results are worked out twice.
        """
        if statement.size:
            order = order or self.loop_order(statement)
            definition, arguments = kernel(statement, order, repeatable, self.lanes)
            name = self._functions.setdefault(definition, f"loop{len(self._functions)}")
            self.lines.append(Line(name + "({});", arguments))

    def loop_order(self, formula: Formula, reduced: Sequence[int] = ()) -> list[int]:
        """Lanes fill the vectors, so their loops are free to keep each total in a register."""
        if self.lanes == 1:
            return loop_order(formula, reduced)
        return [*(axis for axis in range(len(formula.shape)) if axis not in reduced), *reduced]

    def assign(self, target: Formula, source: Formula, order: Sequence[int] | None = None) -> None:
        self.run(filled("{0} = {1}", target.with_mode("write"), source), order)

    def stored(self, formula: Formula) -> Formula:
        """The same values, read from memory."""
        if formula.is_stored or not formula.size:
            return formula
        order = self.loop_order(formula)
        self.assign(target := scratch(formula.shape, order), formula, order)
        return target

    def packed(self, formula: Formula) -> Formula:
        """The same values, in memory with the last axis running fastest."""
        self.assign(target := scratch(formula.shape), formula)
        return target

    def combined(self, template: str, *formulas: Formula) -> Formula:
        """`filled`, but whatever a broadcast would compute over and over is stored first."""
        size = np.prod(np.broadcast_shapes(*(formula.shape for formula in formulas)))
        return filled(template, *(self.stored(f) if f.size < size else f for f in formulas))

    def code(self) -> Code:
        offsets, size = _scratch_offsets(self.lines)
        tables: dict[bytes, str] = {}

        def pointer(buffer: Buffer, offset: int) -> str:
            name = buffer.argument or "scratch"
            if buffer.values is not None:
                name = tables.setdefault(buffer.values.tobytes(), f"table{len(tables)}")
            else:
                offset = (offset + offsets.get(buffer, 0)) * self.lanes
            return f"{name} + {offset}" if offset else name

        body, depth = [], 1
        for text, pointers in self.lines:
            depth -= text.startswith("}")
            body.append("  " * depth + text.replace("{}", ", ".join(pointer(*p) for p in pointers)))
            depth += text.endswith("{")
        definitions = [_table(name, values) for values, name in tables.items()]
        definitions += [f"LOOP {name}{text}" for text, name in self._functions.items()]
        return Code("\n".join(definitions), "\n".join(body), size * self.lanes)


def scratch(shape: Shape, order: Sequence[int] | None = None) -> Formula:
    """A new tensor, laid out for loops over its axes in this `order`."""
    axes = list(order or range(len(shape)))
    laid_out = Formula.of(Buffer(int(np.prod(shape))), tuple(shape[axis] for axis in axes))
    return laid_out.moved(lambda places: places.transpose(np.argsort(axes)))


def _scratch_offsets(lines: Sequence[Line]) -> tuple[dict[Buffer, int], int]:
    """Each buffer takes the first gap that fits, from its first line to its last. Also the size."""
    last = {buffer: number for number, line in enumerate(lines) for buffer, _ in line.pointers}
    offsets: dict[Buffer, int] = {}
    live: list[Buffer] = []
    for number, line in enumerate(lines):
        live = [buffer for buffer in live if last[buffer] >= number]
        for buffer, _ in line.pointers:
            if buffer.values is None and not buffer.argument and buffer not in offsets:
                start = 0
                for other in sorted(live, key=offsets.__getitem__):
                    if start + buffer.size <= offsets[other]:
                        break
                    start = offsets[other] + other.size + -other.size % VECTOR
                offsets[buffer] = start
                live.append(buffer)
    return offsets, max((start + buffer.size for buffer, start in offsets.items()), default=1)


def _table(name: str, content: bytes) -> str:
    numbers = [literal(number) for number in np.frombuffer(content, np.float32).tolist()]
    rows = (numbers[i : i + NUMBERS_A_LINE] for i in range(0, len(numbers), NUMBERS_A_LINE))
    text = ",\n  ".join(", ".join(row) for row in rows)
    return f"static const float {name}[{len(numbers)}] = {{\n  {text}}};"
