"""Each kind of node, with its attributes, as a call of the operators."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.c import operators
from pg_arm_deploy.c.formulas import Formula, filled
from pg_arm_deploy.c.operators import BINARY, UNARY, WHERE, chained, number
from pg_arm_deploy.c.program import Program

Value = Formula | Array
# These only pick and arrange the elements of their first input, which takes no code.
MOVES = {
    "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Split",
    "Expand", "Tile",
}  # fmt: skip
REDUCTIONS = {
    "ReduceSum": "Add", "ReduceMean": "Add", "ReduceL2": "Add", "ReduceProd": "Mul",
    "ReduceMin": "Min", "ReduceMax": "Max",
}  # fmt: skip


class Node(NamedTuple):
    """`input_type` is that of the first input. `evaluate` gives the outputs for other inputs."""

    program: Program
    kind: str
    inputs: list[Value | None]
    attributes: dict[str, Any]
    input_type: np.dtype[Any]
    output_type: np.dtype[Any]
    evaluate: Callable[[list[Array | None]], list[Array]]

    def formulas(self) -> list[Formula]:
        return [as_formula(each) for each in self.inputs if each is not None]

    def constants(self) -> list[Any]:
        """The inputs after the first."""
        if any(isinstance(each, Formula) for each in self.inputs[1:]):
            raise PgArmError(f"The shape of a {self.kind} depends on the input, and C's are fixed.")
        return self.inputs[1:]

    def axis(self) -> int:
        return int(self.attributes.get("axis", 0)) % len(self.formulas()[0].shape)


def as_formula(value: Value) -> Formula:
    return value if isinstance(value, Formula) else Formula.constant(value)


def lowered_move(node: Node) -> list[Formula]:
    """The node is run on the elements' numbers, to see where each one goes."""
    source, results = node.formulas()[0], []
    for picks in node.evaluate([np.arange(source.size).reshape(source.shape), *node.constants()]):
        if picks.size > source.size:
            source = node.program.stored(source)
        if not _is_strided(result := _picked(source, picks)):
            result = _picked(node.program.packed(source), picks)
        if not _is_strided(result):
            row = node.program.packed(source).moved(np.ravel)
            result = operators.looked_up(node.program, row, as_formula(picks), 0, lambda p: p[0])
        results.append(result)
    return results


def _picked(source: Formula, picks: Array) -> Formula:
    return source.moved(lambda places: np.asarray(places.ravel()[picks]))


def _is_strided(formula: Formula) -> bool:
    return not formula.size or all(a.is_constant or a.is_strided() for a in formula.accesses())


def _binary(node: Node) -> Formula:
    exponent = node.inputs[-1] if node.kind == "Pow" else None
    if isinstance(exponent, np.ndarray) and exponent.shape == () and exponent == 2:
        return filled("square({0})", node.formulas()[0])
    result = chained(node.program, node.kind, *node.formulas())
    is_whole = node.kind in ("Div", "Pow") and node.output_type.kind == "i"
    return filled("truncf({0})", result) if is_whole else result


def _cast(node: Node) -> Formula:
    templates = {"fb": "({0} != 0)", "ib": "({0} != 0)", "fi": "truncf({0})"}
    templates |= {"bf": "(float){0}", "bi": "(float){0}"}
    change = node.input_type.kind + node.output_type.kind
    return filled(templates.get(change, "{0}"), *node.formulas())


def _clip(node: Node) -> Formula:
    """A bound that is left out is the greatest float, so infinity never passes."""
    given, most = [*node.inputs, None, None], float(np.finfo(np.float32).max)
    lower = number(-most) if given[1] is None else as_formula(given[1])
    upper = number(most) if given[2] is None else as_formula(given[2])
    raised = chained(node.program, "Max", node.formulas()[0], lower)
    return chained(node.program, "Min", raised, upper)


def _reduce(node: Node) -> Formula:
    terms, given = node.formulas()[0], [*node.constants(), None][0]
    axes = list(node.attributes.get("axes", []) if given is None else given)
    if not axes and not node.attributes.get("noop_with_empty_axes"):
        axes = list(range(len(terms.shape)))
    axes = sorted(int(axis) % len(terms.shape) for axis in axes)
    if node.kind == "ReduceL2":
        terms = filled("square({0})", terms)
    result = operators.reduced(node.program, REDUCTIONS[node.kind], terms, axes)
    if node.kind == "ReduceL2":
        result = filled(UNARY["Sqrt"], result)
    if node.kind == "ReduceMean":
        result = filled(BINARY["Div"], result, number(terms.size / max(result.size, 1)))
    return _kept(node, result, axes)


def _extreme_index(node: Node) -> Formula:
    if node.attributes.get("select_last_index"):
        raise PgArmError(f"The C generator lacks select_last_index of {node.kind}.")
    terms = filled(UNARY["Neg"] if node.kind == "ArgMin" else "{0}", *node.formulas())
    return _kept(node, operators.index_of_greatest(node.program, terms, node.axis()), [node.axis()])


def _cumulative_sum(node: Node) -> Formula:
    terms, (given,) = node.formulas()[0], node.constants()
    axis = given.item() % len(terms.shape)
    counted = np.tri(terms.shape[axis], k=-node.attributes.get("exclusive", 0))
    counted = counted.T if node.attributes.get("reverse") else counted
    rows = terms.moved(lambda places: np.moveaxis(places, axis, -1)[..., None, :])
    masked = node.program.combined(WHERE, as_formula(counted), rows, number(0))
    sums = operators.reduced(node.program, "Add", masked, [len(terms.shape)])
    return sums.moved(lambda places: np.moveaxis(places[..., 0], -1, axis))


def _kept(node: Node, result: Formula, axes: list[int]) -> Formula:
    keeps = node.attributes.get("keepdims", 1)
    return result if keeps else result.moved(lambda places: places.squeeze(tuple(axes)))


def _gemm(node: Node) -> Formula:
    program, given, (left, right, *bias) = node.program, node.attributes, node.formulas()
    left = left.moved(np.transpose) if given.get("transA") else left
    right = right.moved(np.transpose) if given.get("transB") else right
    terms = zip((operators.matrix_product(program, left, right), *bias), ("alpha", "beta"))  # noqa: B905
    scaled = (filled(BINARY["Mul"], term, number(given.get(key, 1))) for term, key in terms)
    return chained(program, "Add", *scaled)


def _gather(node: Node) -> Formula:
    (table, indices), axis, given = node.formulas(), node.axis(), node.inputs[1]
    if isinstance(given, np.ndarray):
        view = table.moved(lambda places: np.asarray(places.take(given, axis)))
        if _is_strided(view) and (view.size <= table.size or table.is_stored):
            return view
    start, after = np.zeros((1,) * len(indices.shape), int), len(table.shape) - axis - 1
    indices = indices.moved(lambda places: places.reshape(places.shape + (1,) * after))
    return operators.looked_up(
        node.program, table, indices, axis, lambda places: np.asarray(places.take(start, axis))
    )


def _gather_elements(node: Node) -> Formula:
    (table, indices), axis = node.formulas(), node.axis()
    cut = tuple(slice(1 if each == axis else size) for each, size in enumerate(indices.shape))
    return operators.looked_up(node.program, table, indices, axis, lambda places: places[cut])


LOWERINGS: dict[str, Callable[[Node], Formula]] = {
    **dict.fromkeys(UNARY, lambda node: filled(UNARY[node.kind], *node.formulas())),
    **dict.fromkeys(BINARY, _binary),
    **dict.fromkeys(REDUCTIONS, _reduce),
    **dict.fromkeys(("ArgMax", "ArgMin"), _extreme_index),
    # Or gcc would call it ahead of a clip of its argument, and underflows are slow.
    "Exp": lambda node: filled(UNARY["Exp"], node.program.stored(*node.formulas())),
    "Where": lambda node: node.program.combined(WHERE, *node.formulas()),
    "MatMul": lambda node: operators.matrix_product(node.program, *node.formulas()),
    "Concat": lambda node: operators.concatenated(node.program, node.formulas(), node.axis()),
    "Cast": _cast,
    "Clip": _clip,
    "CumSum": _cumulative_sum,
    "Gemm": _gemm,
    "Gather": _gather,
    "GatherElements": _gather_elements,
}
