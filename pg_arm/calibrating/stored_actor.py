"""The network of an exported file, taken out so that it can be exported with another arm."""

from typing import Any

import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper

from pg_arm.exporting.marked import ENTRY, EXIT
from pg_arm_deploy.policy_file import PolicyFile

# How torch's exporter is told the type of a node's attribute.
SUFFIXES = {"INT": "i", "INTS": "i", "FLOAT": "f", "FLOATS": "f", "STRING": "s", "TENSOR": "t"}


class StoredActor(torch.nn.Module):
    """It runs in onnxruntime, and is exported as the very nodes and weights that it came from."""

    def __init__(self, file: PolicyFile) -> None:
        super().__init__()
        model = onnx.load_from_string(file.path.read_bytes())
        self.graph = _network(model.graph)
        alone = helper.make_model(
            self.graph, opset_imports=model.opset_import, ir_version=model.ir_version
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(alone.SerializeToString(), options)

    def forward(self, observation: torch.Tensor) -> Any:
        graph, session = self.graph, self.session

        class Network(torch.autograd.Function):
            @staticmethod
            def forward(_: Any, given: torch.Tensor) -> torch.Tensor:
                return torch.tensor(session.run(None, {graph.input[0].name: given.numpy()})[0])

            @staticmethod
            def symbolic(exporter: Any, given: Any) -> Any:
                return _written(graph, exporter, given)

        return Network.apply(observation)  # type: ignore[no-untyped-call]


def _network(graph: onnx.GraphProto) -> onnx.GraphProto:
    """What lies between the marks. A file without them raises ValueError."""
    (entry,), (exit_,) = (
        [node for node in graph.node if any(name.endswith(mark) for name in node.input)]
        for mark in (ENTRY, EXIT)
    )
    observation = entry.output[0]
    (action,) = (name for name in exit_.input if not name.endswith(EXIT))
    nodes, needed = [], {action}
    for node in reversed(graph.node):
        if observation not in node.output and not needed.isdisjoint(node.output):
            nodes.append(node)
            needed.update(node.input)
    given, result = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
        for name in (observation, action)
    )
    weights = [each for each in graph.initializer if each.name in needed]
    return helper.make_graph(nodes[::-1], "actor", [given], [result], weights)


def _written(graph: onnx.GraphProto, exporter: Any, observation: Any) -> Any:
    """Add `graph` to the one that torch's `exporter` is writing; return its output there."""
    values = {w.name: exporter.op("Constant", value_t=_tensor(w)) for w in graph.initializer}
    values[graph.input[0].name] = observation
    for node in graph.node:
        attributes = {}
        for attribute in node.attribute:
            kind = SUFFIXES[onnx.AttributeProto.AttributeType.Name(attribute.type)]
            value = helper.get_attribute_value(attribute)
            attributes[f"{attribute.name}_{kind}"] = _tensor(value) if kind == "t" else value
        inputs = [values[name] if name else _left_out(exporter) for name in node.input]
        made = exporter.op(node.op_type, *inputs, outputs=len(node.output), **attributes)
        values.update(zip(node.output, made if len(node.output) > 1 else [made], strict=True))
    return values[graph.output[0].name]


def _left_out(exporter: Any) -> Any:
    """An optional input that is not given."""
    return exporter.op("prim::Constant").setType(torch._C.OptionalType.ofTensor())


def _tensor(stored: onnx.TensorProto) -> torch.Tensor:
    return torch.tensor(numpy_helper.to_array(stored))
