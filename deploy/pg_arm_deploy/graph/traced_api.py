"""The part of the array API that can be traced: a function for each of the C generator's nodes."""

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from pg_arm_deploy.graph.tracer import Trace, Traced

Axes = int | tuple[int, ...] | None
ELEMENTWISE = {
    "abs": "Abs", "sqrt": "Sqrt", "exp": "Exp", "log": "Log", "sin": "Sin", "cos": "Cos",
    "tan": "Tan", "asin": "Asin", "acos": "Acos", "atan": "Atan", "tanh": "Tanh", "sign": "Sign",
    "floor": "Floor", "ceil": "Ceil", "round": "Round", "isnan": "IsNaN", "matmul": "MatMul",
}  # fmt: skip
REDUCTIONS = {
    "sum": "ReduceSum", "prod": "ReduceProd", "mean": "ReduceMean", "min": "ReduceMin",
    "max": "ReduceMax",
}  # fmt: skip


class TracedApi:
    float32, int64, bool = np.float32, np.int64, np.bool_
    pi, inf = np.pi, np.inf
    __name__ = __name__  # It stands in for a module.

    def __init__(self) -> None:
        self.trace = Trace(self)
        for name, kind in ELEMENTWISE.items():
            setattr(self, name, partial(self._elementwise, kind, getattr(np, name), "f"))
        for name, kind in REDUCTIONS.items():
            setattr(self, name, partial(self._reduced, kind, getattr(np, name)))
        for name in ("asarray", "arange", "zeros", "ones", "eye", "linspace"):
            setattr(self, name, partial(self._made, getattr(np, name)))
        for name in ("zeros_like", "ones_like", "full_like"):
            setattr(self, name, partial(self._made_like, getattr(np, name)))
        self.minimum = partial(self._elementwise, "Min", np.minimum, "i")
        self.maximum = partial(self._elementwise, "Max", np.maximum, "i")
        self.argmin = partial(self._index_of, "ArgMin", np.argmin)
        self.argmax = partial(self._index_of, "ArgMax", np.argmax)
        self.linalg = SimpleNamespace(
            vector_norm=partial(self._reduced, "ReduceL2", np.linalg.vector_norm)
        )
        self.astype, self.reshape = Traced.astype, Traced.reshape

    def any(self, values: Traced, **along: Any) -> Any:
        return self._reduced("ReduceMax", np.max, values.astype(np.bool_), **along).astype(np.bool_)

    def all(self, values: Traced, **along: Any) -> Any:
        return self._reduced("ReduceMin", np.min, values.astype(np.bool_), **along).astype(np.bool_)

    def clip(self, values: Traced, min: Any = None, max: Any = None) -> Traced:
        values = values if min is None else self.maximum(values, min)
        return values if max is None else self.minimum(values, max)

    def where(self, condition: Traced, *choices: Any) -> Traced:
        first, second = condition.promoted(*choices)
        result = np.where(condition.example, first.example, second.example)
        return condition.node("Where", result, first, second)

    def concat(self, pieces: Sequence[Traced], axis: int = 0) -> Traced:
        pieces = self.trace.constant(0).promoted(*pieces)
        result = np.concatenate([each.example for each in pieces], axis)
        first, *others = [each for each in pieces if each.example.size] or pieces
        return first.node("Concat", result, *others, axis=axis)

    def stack(self, pieces: Sequence[Traced], axis: int = 0) -> Traced:
        return self.concat([self.expand_dims(each, axis=axis) for each in pieces], axis)

    def expand_dims(self, values: Traced, axis: int = 0) -> Traced:
        return values.reshape(np.expand_dims(values.example, axis).shape)

    def broadcast_to(self, values: Traced, shape: Sequence[int]) -> Traced:
        return values.node("Expand", np.broadcast_to(values.example, shape), shape)

    def permute_dims(self, values: Traced, axes: Sequence[int]) -> Traced:
        order = [axis % values.ndim for axis in axes]
        return values.node("Transpose", values.example.transpose(order), perm=order)

    def matrix_transpose(self, values: Traced) -> Traced:
        return self.permute_dims(values, [*range(values.ndim - 2), -1, -2])

    def take(self, values: Traced, indices: Any, axis: int) -> Traced:
        indices = values.like(indices)
        result = values.example.take(indices.example, axis, mode="wrap")
        return values.node("Gather", result, indices, axis=axis)

    def take_along_axis(self, values: Traced, indices: Traced, axis: int = -1) -> Traced:
        result = np.take_along_axis(values.example, indices.example % values.shape[axis], axis)
        indices, shape = self.broadcast_to(indices, result.shape), list(result.shape)
        shape[axis] = values.shape[axis]
        return self.broadcast_to(values, shape).node("GatherElements", result, indices, axis=axis)

    def cumulative_sum(self, values: Traced, axis: int) -> Traced:
        return values.node("CumSum", np.cumsum(values.example, axis), axis)

    def _elementwise(
        self, kind: str, function: Callable[..., Any], least: str, first: Any, *others: Any
    ) -> Traced:
        return self.trace.constant(0).like(first).applied(kind, function, least, *others)

    def _reduced(
        self,
        kind: str,
        function: Callable[..., Any],
        values: Traced,
        axis: Axes = None,
        keepdims: Any = False,
    ) -> Traced:
        (values,) = values.promoted(values, least="i")
        result = function(values.example, axis=axis, keepdims=keepdims)
        axes = np.atleast_1d(range(values.ndim) if axis is None else axis)
        if kind == "ReduceSum":  # In this opset, it alone takes its axes as an input.
            return values.node(kind, result, axes, keepdims=keepdims)
        return values.node(kind, result, axes=axes.tolist(), keepdims=keepdims)

    def _index_of(
        self, kind: str, function: Callable[..., Any], values: Traced, axis: int, keepdims: Any = 0
    ) -> Traced:
        result = function(values.example, axis=axis, keepdims=keepdims)
        return values.node(kind, result, axis=axis, keepdims=keepdims)

    def _made(self, function: Callable[..., Any], *given: Any, **options: Any) -> Traced:
        return self.trace.constant(function(*given, **options))

    def _made_like(self, function: Callable[..., Any], like: Traced, *given: Any) -> Traced:
        return self.trace.constant(function(like.example, *given))
