"""Arrays that write what is done with them into an ONNX graph of fixed shapes, without torch."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partialmethod
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.graph.nodes import OPSET

KINDS = {"b": np.bool_, "i": np.int64, "f": np.float32}  # in the order of promotion


class Trace:
    """The graph so far. `api` is the array API that its arrays give as their namespace."""

    def __init__(self, api: Any) -> None:
        self.api, self.graph = api, onnx.GraphProto(name="traced")

    def constant(self, values: Any) -> "Traced":
        values = np.asarray(values)
        return Traced(self, values.astype(KINDS[values.dtype.kind], copy=False))

    def input(self, name: str, example: Array) -> "Traced":
        """Float32 in the graph, and of the example's kind to the code that is traced."""
        self.graph.input.append(_declared(name, example.shape))
        given = Traced(self, np.zeros(example.shape, np.float32), name)
        return given.astype(KINDS[example.dtype.kind])

    def model(self, outputs: Mapping[str, "Traced"]) -> onnx.ModelProto:
        """Without the inputs that nothing reads."""
        for name, values in outputs.items():
            source = values.astype(np.float32).named()
            self.graph.node.add(op_type="Identity", input=[source], output=[name])
            self.graph.output.append(_declared(name, values.shape))
        read = {name for node in self.graph.node for name in node.input}
        for unread in [each for each in self.graph.input if each.name not in read]:
            self.graph.input.remove(unread)
        return helper.make_model(self.graph, opset_imports=[helper.make_opsetid("", OPSET)])


class Traced:
    """A tensor of the graph. `example` has its shape and type, and a constant's values."""

    __array_ufunc__ = None  # So NumPy's operators leave the work to ours.

    def __init__(self, trace: Trace, example: Array, name: str | None = None) -> None:
        self.trace, self.example, self._name, self.is_constant = trace, example, name, not name
        self.shape, self.ndim, self.dtype = example.shape, example.ndim, example.dtype

    def named(self) -> str:
        """A constant enters the graph only when a node first reads it."""
        if not self._name:
            nodes, values = self.trace.graph.node, numpy_helper.from_array(self.example)
            self._name = f"n{len(nodes)}"
            nodes.append(helper.make_node("Constant", [], [self._name], value=values))
        return self._name

    def node(self, kind: str, result: Any, *others: Any, **attributes: Any) -> "Traced":
        """The output of a node that reads this and `others`, for which NumPy gave `result`."""
        inputs, made = [self, *map(self.like, others)], self.trace.constant(result)
        if not made.example.size or all(each.is_constant for each in inputs):
            return made
        names, nodes = [each.named() for each in inputs], self.trace.graph.node
        nodes.append(helper.make_node(kind, names, [name := f"n{len(nodes)}"], **attributes))
        return Traced(self.trace, made.example, name)

    def like(self, values: Any) -> "Traced":
        return values if isinstance(values, Traced) else self.trace.constant(values)

    def promoted(self, *operands: Any, least: str = "b") -> list["Traced"]:
        """The operands in one type, which is of the kind `least` or a wider one."""
        traced = [self.like(each) for each in operands]
        kind = max(least, *(each.dtype.kind for each in traced), key=list(KINDS).index)
        return [each.astype(KINDS[kind]) for each in traced]

    def applied(
        self, kind: str, function: Callable[..., Any], least: str, *others: Any, swap: bool = False
    ) -> "Traced":
        are_flags = all(self.like(each).dtype == bool for each in (self, *others))
        if kind != "Equal" and are_flags != (least == "b"):
            raise TypeError(f"{kind} is not for {'booleans' if are_flags else 'numbers'}.")
        operands = self.promoted(self, *others, least=least)[:: -1 if swap else 1]
        result = function(*(each.example for each in operands))
        return operands[0].node(kind, result, *operands[1:])

    def astype(self, dtype: Any) -> "Traced":
        if self.dtype == dtype:
            return self
        to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.node("Cast", self.example.astype(dtype), to=to)

    def reshape(self, shape: Sequence[int]) -> "Traced":
        result = self.example.reshape(shape)
        if result.shape == self.shape:
            return self
        return self.node("Reshape", result, np.array(result.shape, int))

    def split(self, widths: Sequence[int], axis: int) -> list["Traced"]:
        ends = pairwise(accumulate(widths, initial=0))
        return [self[(*axis % self.ndim * [slice(None)], slice(*each))] for each in ends]

    def __getitem__(self, key: Any) -> "Traced":
        """Integers, slices, None and an ellipsis; or one array of indices after whole axes."""
        key = key if isinstance(key, tuple) else (key,)
        if isinstance(key[-1], Traced | np.ndarray):
            if key[-1].dtype == bool or any(part != slice(None) for part in key[:-1]):
                raise TypeError("An array of indices must follow whole axes, as in `taken`.")
            return self.trace.api.take(self, key[-1], axis=len(key) - 1)
        result, parts = self.example[key], [part for part in key if part is not None]
        if Ellipsis in parts:
            at = parts.index(Ellipsis)
            parts[at : at + 1] = (self.ndim - len(parts) + 1) * [slice(None)]
        slices = [p if isinstance(p, slice) else slice(p, p + 1 or None) for p in parts]
        cut = self
        if any(each != slice(None) for each in slices):
            bounds = [s.indices(size) for s, size in zip(slices, self.shape, strict=False)]
            starts, ends, steps = np.transpose(bounds)
            ends[ends < 0] = -self.example.size - 1  # Backwards past the first element.
            axes = np.arange(len(slices))
            cut = self.node("Slice", self.example[tuple(slices)], starts, ends, axes, steps)
        return cut.reshape(np.shape(result))

    def __len__(self) -> int:
        return len(self.example)

    def __bool__(self) -> bool:
        if not self.is_constant:
            raise TypeError("A branch on an array's values cannot be traced; use `on_rows`.")
        return bool(self.example)

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise TypeError("NumPy's functions cannot be traced; use those of `namespace`.")

    def __ne__(self, other: Any) -> Any:
        return self.applied("Equal", operator.eq, "b", other).applied("Not", operator.invert, "b")

    def __array_namespace__(self, api_version: str | None = None) -> Any:
        return self.trace.api

    sign = partialmethod(applied, "Sign", np.sign, "i")


OPERATORS = {
    "add": ("Add", "i"), "sub": ("Sub", "i"), "mul": ("Mul", "i"), "truediv": ("Div", "f"),
    "pow": ("Pow", "f"), "matmul": ("MatMul", "f"), "neg": ("Neg", "i"), "abs": ("Abs", "i"),
    "and": ("And", "b"), "or": ("Or", "b"), "xor": ("Xor", "b"), "invert": ("Not", "b"),
    "lt": ("Less", "i"), "le": ("LessOrEqual", "i"), "gt": ("Greater", "i"),
    "ge": ("GreaterOrEqual", "i"), "eq": ("Equal", "b"),
}  # fmt: skip
for _name, (_kind, _least) in OPERATORS.items():
    _arguments = (Traced.applied, _kind, getattr(operator, f"__{_name}__"), _least)
    setattr(Traced, f"__{_name}__", partialmethod(*_arguments))
    setattr(Traced, f"__r{_name}__", partialmethod(*_arguments, swap=True))


def _declared(name: str, shape: Sequence[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
