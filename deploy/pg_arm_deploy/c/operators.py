"""ONNX's operators as formulas. The helpers that they call are at the top of graph.c.in."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.c.formulas import Formula, filled
from pg_arm_deploy.c.program import Program, scratch

MAX_UNROLLED = 8  # terms of a reduction that are written out, which saves it a pass through memory
TERMS_A_PASS = 4  # of a longer one, for each time that its total is loaded and stored
_LIBM = ("Sqrt", "Exp", "Log", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Tanh", "Floor", "Ceil")
UNARY = {name: name.lower() + "f({0})" for name in (*_LIBM, "Erf")} | {
    "Abs": "fabsf({0})", "Neg": "(-{0})", "Reciprocal": "(1 / {0})", "Round": "rintf({0})",
    "Sign": "sign({0})", "Sigmoid": "(1 / (1 + expf(-{0})))", "Relu": "greatest({0}, 0)",
    "IsNaN": "is_nan({0})", "Not": "({0} == 0)",
}  # fmt: skip
BINARY = {
    "Add": "({0} + {1})", "Sub": "({0} - {1})", "Mul": "({0} * {1})", "Div": "({0} / {1})",
    "Pow": "powf({0}, {1})", "Min": "least({0}, {1})", "Max": "greatest({0}, {1})",
    "Less": "({0} < {1})", "LessOrEqual": "({0} <= {1})", "Equal": "({0} == {1})",
    "Greater": "({0} > {1})", "GreaterOrEqual": "({0} >= {1})",
    "And": "(({0} != 0) & ({1} != 0))", "Or": "(({0} != 0) | ({1} != 0))",
    "Xor": "(({0} != 0) ^ ({1} != 0))",
}  # fmt: skip
WHERE = "either({0} != 0, {1}, {2})"
STARTS = {"Add": 0.0, "Mul": 1.0, "Min": math.inf, "Max": -math.inf}


def number(value: float) -> Formula:
    return Formula.constant(np.array(value))


def chained(program: Program, operator: str, *formulas: Formula) -> Formula:
    return reduce(partial(program.combined, BINARY[operator]), formulas)


def reduced(program: Program, operator: str, terms: Formula, axes: Sequence[int]) -> Formula:
    """The terms along `axes`, joined by a binary `operator`. Those axes stay, with length 1."""
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(terms.shape))
    if not terms.size:
        return Formula.constant(np.full(shape, STARTS[operator]))
    if terms.size <= MAX_UNROLLED * math.prod(shape):
        each = [terms]
        for axis in axes:
            count = terms.shape[axis]
            each = [part.sliced(axis, slice(i, i + 1)) for part in each for i in range(count)]
        return chained(program, operator, *each)
    order = program.loop_order(terms, axes)
    program.assign(total := scratch(shape, order), number(STARTS[operator]), order)
    whole = terms.shape[axes[-1]] // TERMS_A_PASS * TERMS_A_PASS
    groups = [slice(start, whole, TERMS_A_PASS) for start in range(TERMS_A_PASS)]
    for parts in (groups, [slice(whole, None)]):
        joined = chained(program, operator, total, *(terms.sliced(axes[-1], p) for p in parts))
        statement = filled("{0} = {1}", total.with_mode("write"), joined)
        program.run(statement, order, repeatable=operator in ("Min", "Max"))
    return total


def index_of_greatest(program: Program, terms: Formula, axis: int) -> Formula:
    """The first of equals. The axis stays, with length 1."""
    order = program.loop_order(terms, [axis])
    shape = (*terms.shape[:axis], 1, *terms.shape[axis + 1 :])
    best, index = scratch(shape, order), scratch(shape, order)
    program.assign(best, number(-math.inf), order)
    program.assign(index, number(0), order)
    counter = Formula.constant(np.indices(terms.shape, sparse=True)[axis])
    kept = (best.with_mode("write"), index.with_mode("write"))
    program.run(filled("keep_greater(&{0}, &{1}, {2}, {3})", *kept, terms, counter), order)
    return index


def matrix_product(program: Program, left: Formula, right: Formula) -> Formula:
    """As NumPy's `matmul`."""
    rows = left.moved(lambda places: np.atleast_2d(places)[..., None])
    columns = right.moved(lambda p: p[:, None] if p.ndim == 1 else p[..., None, :, :])
    if program.lanes > 1:
        rows, columns = _without_zeros(program, *_without_zeros(program, columns, rows))
    terms = program.combined(BINARY["Mul"], rows, columns)
    dropped = (-2, *[-3] * (len(left.shape) == 1), *[-1] * (len(right.shape) == 1))
    product = reduced(program, "Add", terms, [len(terms.shape) - 2])
    return product.moved(lambda places: places.squeeze(dropped))


def _without_zeros(program: Program, fixed: Formula, other: Formula) -> tuple[Formula, Formula]:
    """`other` and `fixed`, with fewer terms along axis −2 if `fixed` is a constant of mostly
    zeros, as the matrices of kinematics are. Only across lanes is picking the terms cheap."""
    values = fixed.values()
    if values is None or not values.size or other.values() is not None:
        return other, fixed
    count = max(np.count_nonzero(values, axis=-2).max(), 1)
    if 2 * count > values.shape[-2]:
        return other, fixed
    picks = np.argsort(values == 0, axis=-2, kind="stable")[..., :count, :]
    axis, indices = len(other.shape) - 2, Formula.constant(picks)
    picked = looked_up(program, other, indices, axis, lambda places: places[..., :1, :])
    return picked, Formula.constant(np.take_along_axis(values, picks, -2))


def concatenated(program: Program, pieces: Sequence[Formula], axis: int) -> Formula:
    ends = np.cumsum([0, *(piece.shape[axis] for piece in pieces)]).tolist()
    whole = scratch((*pieces[0].shape[:axis], ends[-1], *pieces[0].shape[axis + 1 :]))
    for piece, start, end in zip(pieces, ends, ends[1:], strict=False):
        program.assign(whole.sliced(axis, slice(start, end)), piece)
    return whole


def looked_up(
    program: Program, table: Formula, indices: Formula, axis: int, first: Callable[[Array], Array]
) -> Formula:
    """For each element that `first` takes from the start of `table`'s `axis`, the one that lies
    `indices` further along. An index out of range is clamped, so that no read strays."""
    table = program.stored(table)
    if not next(table.accesses()).is_strided():
        table = program.packed(table)
    (access,), size = table.accesses(), table.shape[axis]
    stride = access.strides()[axis] * (1 if access.is_constant else program.lanes)
    start = table.moved(first).with_mode("address")
    if program.lanes > 1 and (known := indices.values()) is not None:
        return filled("{0}[(int){1}]", start, Formula.constant(known % size * stride))
    offsets = program.stored(filled(f"wrapped({{0}}, {size}) * {stride}", indices))
    return program.stored(filled("{0}[(int){1}]", start, offsets))
