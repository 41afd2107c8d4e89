"""From a torch module to one self-contained ONNX file. The runtime never imports this module."""

import io
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
import torch

from pg_arm_deploy.base.files import replacing
from pg_arm_deploy.graph.branches import add_branches
from pg_arm_deploy.graph.nodes import OPSET
from pg_arm_deploy.graph.simplify import simplify
from pg_arm_deploy.policy_file import FORMAT_VERSION, METADATA_KEY, PolicyFile


def export_module(
    module: torch.nn.Module,
    example: Mapping[str, torch.Tensor],
    outputs: Sequence[str],
    metadata: Mapping[str, Any],
    path: Path,
    check: Callable[[PolicyFile], None],
    attachments: Mapping[str, str] | None = None,
    optional: Sequence[str] = (),
) -> None:
    """Write `module` to `path`, but only once `check` has run the file without raising.

    Args:
        example: A batch of each input, by name. The first axis stays dynamic.
        attachments: Further metadata entries.
        optional: The inputs that callers may leave out. They are then one row of zeros.
    """
    model = _traced(module, example, outputs)
    graph = model.graph
    # The exporter notes stack traces, and so local paths, on all of these.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.ClearField("value_info")
    simplify(model)
    add_branches(graph)
    for name in optional:
        graph.initializer.append(onnx.numpy_helper.from_array(0 * example[name][:1].numpy(), name))
    described = json.dumps({"format_version": FORMAT_VERSION, **metadata}, allow_nan=False)
    onnx.helper.set_model_props(model, {METADATA_KEY: described, **(attachments or {})})
    with replacing(path) as draft:
        draft.write_bytes(model.SerializeToString())
        check(PolicyFile(draft))


def _traced(
    module: torch.nn.Module, example: Mapping[str, torch.Tensor], outputs: Sequence[str]
) -> onnx.ModelProto:
    """By torch's tracer, which takes a tenth of the time of its newer exporter."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            tuple(example.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=list(outputs),
            dynamic_axes={name: {0: "batch"} for name in (*example, *outputs)},
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())
