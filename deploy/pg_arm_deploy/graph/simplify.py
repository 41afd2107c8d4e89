"""A smaller graph with the same results. Its weights and optional inputs are left as they are."""

from collections.abc import Iterable

import onnx
from onnx import numpy_helper

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.graph.nodes import element_types, evaluated, reads, rename_inputs, replace_nodes

COMMUTATIVE = {"Add", "Mul", "And", "Or", "Equal"}


def simplify(model: onnx.ModelProto) -> None:
    """Fold constants, merge equal nodes, and drop those that change nothing or that nothing reads.
    Tensors get short names. No node may be random."""
    graph, types = model.graph, element_types(model)
    outputs, opset = {output.name for output in graph.output}, model.opset_import[0].version
    constants: dict[str, Array] = {}
    constant_names: dict[bytes, str] = {}
    nodes: dict[bytes, onnx.NodeProto] = {}  # by what they compute
    renamed: dict[str, str] = {}

    for node in graph.node:
        node.ClearField("name")
        is_output = not outputs.isdisjoint(node.output)
        is_idle = _is_idle(node, types)
        rename_inputs(node, renamed)
        if is_idle and not is_output:
            renamed[node.output[0]] = node.input[-1]
        elif all(name in constants for name in reads(node)) and not is_output:
            for name, values in zip(node.output, _folded(node, constants, opset), strict=True):
                content = numpy_helper.from_array(values).SerializeToString()
                renamed[name] = constant_names.setdefault(content, f"c{len(constant_names)}")
                constants[renamed[name]] = values
        else:
            results = list(node.output)
            if node.op_type in COMMUTATIVE:
                node.input.sort()
            node.output[:] = [name * (name in outputs) for name in results]
            first = nodes.setdefault(node.SerializeToString(), node)
            if first is node:
                short = (f"t{len(nodes)}_{index}" for index in range(len(results)))
                node.output[:] = [name or next(short) for name in node.output]
            renamed |= zip(results, first.output, strict=True)

    kept, needed = _ancestors(nodes.values(), outputs)
    replace_nodes(graph, kept)
    graph.initializer.extend(
        numpy_helper.from_array(values, name)
        for name, values in constants.items()
        if name in needed
    )


def _is_idle(node: onnx.NodeProto, types: dict[str, int]) -> bool:
    """Whether it gives its last input back."""
    if node.op_type == "Cast":
        return types.get(node.input[0]) == onnx.helper.get_node_attr_value(node, "to")
    return node.op_type == "Identity" or (node.op_type == "Concat" and len(node.input) == 1)


def _folded(node: onnx.NodeProto, constants: dict[str, Array], opset: int) -> list[Array]:
    if node.op_type == "Constant" and node.attribute[0].HasField("t"):
        return [numpy_helper.to_array(node.attribute[0].t)]
    return evaluated(node, [constants.get(name) for name in node.input], opset)


def _ancestors(
    nodes: Iterable[onnx.NodeProto], outputs: set[str]
) -> tuple[list[onnx.NodeProto], set[str]]:
    """The nodes that `outputs` need, and the tensors."""
    kept, needed = [], set(outputs)
    for node in reversed(list(nodes)):
        if not needed.isdisjoint(node.output):
            kept.append(node)
            needed.update(reads(node))
    return kept[::-1], needed
