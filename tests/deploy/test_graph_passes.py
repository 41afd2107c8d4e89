"""The exporter's passes: a smaller graph, and `on_rows` as an `If`, with the same results."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from pg_arm_deploy import PolicyFile
from pg_arm_deploy.base.arrays import on_rows
from pg_arm_deploy.export import export_module
from pg_arm_deploy.graph.nodes import branches


def exported(function):
    class Graph(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.actor = torch.nn.Linear(3, 3)

        def forward(self, x):
            return function(x, self.actor)

    module, path = Graph(), Path("graph.onnx")
    export_module(module, {"x": torch.ones(2, 3)}, ["y"], {}, path, lambda _: None)
    onnx.checker.check_model(model := onnx.load(path))
    return module, PolicyFile(path).session, model.graph


def kinds(graph):
    return Counter(node.op_type for node in graph.node)


def nested(x, actor):
    def outer(x):
        shared = torch.sin(x)
        return {"a": shared + on_rows(x[:, 1:2] > 0, torch.exp, x, shared), "b": torch.cos(x)}

    found = on_rows(x[:, :1] > 0, outer, {"a": x, "b": 2 * x}, x)
    return found["a"] * found["b"]


def chained_on_the_same_rows(x, actor):
    rows = x[:, :1] > 0
    return on_rows(rows, torch.exp, x, 3 + on_rows(rows, torch.sin, x, x) * x).abs()


def shared_with_the_rest(x, actor):
    return on_rows(x[:, :1] > 0, lambda x: torch.exp(torch.sin(x)), x, x) + torch.sin(x)


def with_a_branch_of_torchs(x, actor):
    return x.reshape(-1, 3)[:, :1].reshape(len(x[:1]), -1).squeeze(0)[:1] * actor(x)


@pytest.mark.parametrize(
    "function", [nested, chained_on_the_same_rows, shared_with_the_rest, with_a_branch_of_torchs]
)
def test_branches_give_what_torch_does(function):
    module, session, _ = exported(function)
    rng = np.random.default_rng(0)
    for rows in rng.integers(1, 4, 40):
        x = np.float32(rng.normal(size=(rows, 3)))
        wanted = module(torch.tensor(x)).detach()
        np.testing.assert_allclose(session.run(None, {"x": x})[0], wanted, atol=1e-5)


def test_a_branch_holds_only_what_nothing_else_needs():
    graph = exported(shared_with_the_rest)[2]
    (choice,) = (node for node in graph.node if node.op_type == "If")
    assert sorted(sorted(kinds(each)) for each in branches(choice)) == [
        ["Exp", "Where"], ["Identity"],
    ]  # fmt: skip
    assert kinds(graph)["Sin"] == 1


@pytest.mark.parametrize(
    ("row", "run"), [([-1, 1, 0], set()), ([1, -1, 0], {"Sin"}), ([1, 1, 0], {"Sin", "Exp"})]
)
def test_a_branch_that_no_row_needs_is_not_run(row, run):
    exported(nested)
    options = onnxruntime.SessionOptions()
    options.enable_profiling = True
    session = onnxruntime.InferenceSession("graph.onnx", options)
    session.run(None, {"x": np.float32([row])})
    events = json.loads(Path(session.end_profiling()).read_text())
    assert {event.get("args", {}).get("op_name") for event in events} & {"Sin", "Exp"} == run


def test_equal_nodes_are_merged_and_the_weights_stay():
    def wasteful(x, actor):
        y = actor(x).to(torch.float32)
        return (y * 2 + x) / (x + y * torch.ones(()).mul(2))

    _, session, graph = exported(wasteful)
    assert kinds(graph) == {"Gemm": 1, "Mul": 1, "Add": 1, "Div": 1}
    assert {"actor.weight", "actor.bias"} < {tensor.name for tensor in graph.initializer}
    assert session.run(None, {"x": np.ones((1, 3), "f")})[0].tolist() == [[1, 1, 1]]
