"""From an ONNX graph to a `Program` for one row of its batch. No name in the graph reaches it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.c.formulas import Formula
from pg_arm_deploy.c.lowering import LOWERINGS, MOVES, Node, Value, as_formula, lowered_move
from pg_arm_deploy.c.program import Code, Line, Program, scratch
from pg_arm_deploy.graph.nodes import attributes, element_types, evaluated, graph_reads

MAX_PARTS = 200  # of one expression; longer ones compile slowly, and run out of registers
MIN_OPSET = 13  # Older operators of the same names take other arguments.
KNOWN = {*LOWERINGS, *MOVES, "If", "Shape", "Constant", "ConstantOfShape", "Range"}


def translated(
    model: onnx.ModelProto,
    inputs: Mapping[str, Formula],
    outputs: Mapping[str, Formula],
    lanes: int = 1,
) -> Code:
    """The code that fills `outputs` from `inputs`, which are named as in the graph.

    Args:
        lanes: Rows to work out at once. Each `If` must then be an `on_rows`, whose first branch
            is right for every row.
    """
    walk = _Walk(model, lanes)
    results = walk.graph(model.graph, dict(inputs))
    for tensor, result in zip(model.graph.output, results, strict=True):
        if tensor.name in outputs:
            walk.copy(outputs[tensor.name], result)
    return walk.program.code()


class _Walk:
    def __init__(self, model: onnx.ModelProto, lanes: int) -> None:
        self.program, self._reads = Program(lanes), Counter(graph_reads(model.graph))
        self._opset = max(each.version for each in model.opset_import if not each.domain)
        self._types = element_types(model)

    def graph(self, graph: onnx.GraphProto, outer: dict[str, Value]) -> list[Value]:
        """A tensor is an array where it is constant, and a formula where it is not."""
        known: dict[str, Value]
        known = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer} | outer
        for node in graph.node:
            for name, value in zip(node.output, self._node(node, known), strict=True):
                if isinstance(value, Formula):
                    if not value.size:
                        value = np.zeros(value.shape, self._type(name))
                    elif self._reads[name] > 1 or len(value.parts) > MAX_PARTS:
                        value = self.program.stored(value)
                known[name] = value
        return [known[output.name] for output in graph.output]

    def copy(self, target: Formula, source: Value) -> None:
        if target.shape != source.shape:
            raise PgArmError(f"A tensor has the shape {source.shape}, not {target.shape}.")
        self.program.assign(target, as_formula(source))

    def _node(self, node: onnx.NodeProto, known: dict[str, Value]) -> Sequence[Value]:
        kind, inputs = node.op_type, [known[name] if name else None for name in node.input]
        if node.domain or self._opset < MIN_OPSET or kind not in KNOWN:
            raise PgArmError(f"The C generator lacks the operator {kind!r} of opset {self._opset}.")
        if kind == "If":
            return self._branches(attributes(node), known[node.input[0]], known)
        if kind == "Shape":
            inputs = [np.empty(known[node.input[0]].shape, bool)]
        evaluate = partial(evaluated, node, opset=self._opset)
        constants: list[Array | None] = [each for each in inputs if not isinstance(each, Formula)]
        if len(constants) == len(inputs):
            return evaluate(constants)
        if kind not in LOWERINGS and kind not in MOVES:
            raise PgArmError(f"The shape of a {kind} depends on the input, and C's are fixed.")
        types = (self._type(node.input[0]), self._type(node.output[0]))
        described = Node(self.program, kind, inputs, attributes(node), *types, evaluate)
        return lowered_move(described) if kind in MOVES else [LOWERINGS[kind](described)]

    def _branches(
        self, branches: dict[str, onnx.GraphProto], condition: Value, known: dict[str, Value]
    ) -> Sequence[Value]:
        if not isinstance(condition, Formula):
            return self.graph(branches["then_branch" if condition else "else_branch"], known)
        (flag,), lines = self.program.packed(condition).accesses(), self.program.lines
        test = "*({}) != 0" if self.program.lanes == 1 else "TAKEN({})"
        lines.append(Line(f"if ({test}) {{", [(flag.buffer, 0)]))
        targets: list[Formula] = []
        for name, ending in (("then_branch", "} else {"), ("else_branch", "}")):
            results = self.graph(branches[name], known)
            targets = targets or [scratch(result.shape) for result in results]
            for target, result in zip(targets, results, strict=True):
                self.copy(target, result)
            lines.append(Line(ending))
        return targets

    def _type(self, name: str) -> np.dtype[Any]:
        found = onnx.helper.tensor_dtype_to_np_dtype(self._types[name])
        if found not in (np.float32, np.int64, np.int32, np.bool_):
            raise PgArmError(f"The C generator computes in float32, and the graph in {found}.")
        return found
