"""What a node reads, the types of its tensors, and what it gives for constants."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from pg_arm_deploy.base.arrays import Array

OPSET = 17


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


def branches(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [each.g for each in node.attribute if each.HasField("g")]


def reads(node: onnx.NodeProto) -> Iterator[str]:
    """The name of each tensor that `node` or its branches read, as often as they read it."""
    yield from filter(None, node.input)
    for branch in branches(node):
        yield from graph_reads(branch)


def graph_reads(graph: onnx.GraphProto) -> Iterator[str]:
    for node in graph.node:
        yield from reads(node)
    yield from (output.name for output in graph.output)


def rename_inputs(node: onnx.NodeProto, names: Mapping[str, str]) -> None:
    """In its branches too. An input that is left out has no name, and stays so."""
    node.input[:] = [name and names.get(name, name) for name in node.input]
    for branch in branches(node):
        for inner in branch.node:
            rename_inputs(inner, names)


def replace_nodes(graph: onnx.GraphProto, nodes: Sequence[onnx.NodeProto]) -> None:
    copies = onnx.GraphProto(node=nodes)
    graph.ClearField("node")
    graph.MergeFrom(copies)


def element_types(model: onnx.ModelProto) -> dict[str, int]:
    """Each tensor's `TensorProto.DataType`, by its name."""
    types: dict[str, int] = {}
    graphs = [onnx.shape_inference.infer_shapes(model).graph]
    for graph in graphs:
        tensors = (*graph.input, *graph.value_info, *graph.output)
        types |= {each.name: each.type.tensor_type.elem_type for each in tensors}
        types |= {each.name: each.data_type for each in graph.initializer}
        graphs += [branch for node in graph.node for branch in branches(node)]
    return types


def evaluated(node: onnx.NodeProto, inputs: Sequence[Array | None], opset: int) -> list[Array]:
    """The node's outputs, by ONNX's reference implementation. None is an input left out."""
    from onnx.reference import ReferenceEvaluator

    feed = {name: values for name, values in zip(node.input, inputs, strict=True) if name}
    with np.errstate(all="ignore"):
        outputs = ReferenceEvaluator(node, opsets={"": opset}).run(None, feed)
    return [np.asarray(each) for each in outputs]
