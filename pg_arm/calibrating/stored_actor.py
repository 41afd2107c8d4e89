"""The network of an exported file, taken out so that it can be exported with another arm."""

from typing import Any

import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.policy_file import PolicyFile

SCOPE = "/actor/"  # The exporter names each node after the module that it was traced in.
# How torch's exporter is told the type of a node's attribute.
SUFFIXES = {"INT": "i", "INTS": "i", "FLOAT": "f", "FLOATS": "f", "STRING": "s", "TENSOR": "t"}


class StoredActor(torch.nn.Module):
    """It runs in onnxruntime, and is exported as the very nodes and weights that it came from."""

    def __init__(self, file: PolicyFile) -> None:
        super().__init__()
        model = onnx.load_from_string(file.path.read_bytes())
        nodes = [node for node in model.graph.node if node.name.startswith(SCOPE)]
        others = [node for node in model.graph.node if not node.name.startswith(SCOPE)]
        used, made = {n for x in nodes for n in x.input}, {n for x in nodes for n in x.output}
        weights = [each for each in model.graph.initializer if each.name in used]
        # Equal constants are stored once, so one of the network's may lie outside it.
        constants = [n for n in others if n.op_type == "Constant" and n.output[0] in used]
        inputs = used - made - {w.name for w in weights} - {n.output[0] for n in constants} - {""}
        computed = {name for node in nodes if node.op_type != "Constant" for name in node.output}
        outputs = computed & {name for node in others for name in node.input}
        if len(inputs) != 1 or len(outputs) != 1:
            raise PgArmError(f"{file.path} holds no network that can be told from its control law.")
        ends = [
            [helper.make_tensor_value_info(*names, onnx.TensorProto.FLOAT, None)]
            for names in (inputs, outputs)
        ]
        self.graph = helper.make_graph(constants + nodes, "actor", ends[0], ends[1], weights)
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
