"""Each operator of the C generator against onnxruntime, all in one compiled graph."""

import itertools
import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from pg_arm_deploy import PgArmError, PolicyFile
from pg_arm_deploy.c.engine import CEngine
from pg_arm_deploy.c.formulas import literal
from pg_arm_deploy.c.lowering import LOWERINGS, MOVES
from pg_arm_deploy.c.operators import BINARY, UNARY
from pg_arm_deploy.c.sources import engine_source

SIZE = 1500
LOGIC = {"And", "Or", "Xor"}


class Builder:
    def __init__(self):
        self.nodes, self.constants, self.names = [], [], map("v{}".format, itertools.count())

    def __call__(self, kind, *inputs, outputs=1, **attributes):
        results = [next(self.names) for _ in range(outputs)]
        self.nodes.append(helper.make_node(kind, map(self.name, inputs), results, **attributes))
        return results[0] if outputs == 1 else results

    def name(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype("f") if array.dtype == float else array
        self.constants.append(numpy_helper.from_array(array, next(self.names)))
        return self.constants[-1].name

    def file(self, path, results):
        """`results` one after another as the state, with zeros after them."""
        rows = [self("Reshape", self("Cast", r, to=TensorProto.FLOAT), [1, -1]) for r in results]
        state = self("Slice", self("Concat", *rows, np.zeros((1, SIZE)), axis=1), [0], [SIZE], [1])
        self.nodes.append(helper.make_node("Identity", [state], ["next_state"]))
        self.nodes.append(helper.make_node("Identity", ["joint_position"], ["joint_target"]))
        sizes = {"joint_position": 60, "state": SIZE, "joint_target": 60, "next_state": SIZE}
        ends = [helper.make_tensor_value_info(n, 1, ["batch", s]) for n, s in sizes.items()]
        graph = helper.make_graph(self.nodes, "test", ends[:2], ends[2:], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        helper.set_model_props(model, {"pg_arm": json.dumps({"format_version": 2})})
        onnx.save(model, path)
        return PolicyFile(path)


def elementwise(op):
    a, b, _ = op("Split", "joint_position", [12, 12, 36], axis=1, outputs=3)
    positive, other = op("Greater", a, 0.0), op("Cast", b, to=TensorProto.BOOL)
    yield from (op(kind, positive if kind == "Not" else a) for kind in UNARY)
    yield from (op(k, positive, other) if k in LOGIC else op(k, a, b) for k in BINARY)
    yield from (op("Clip", a, -0.5, 0.5), op("Clip", a, "", 0.5), op("Where", positive, b, 1.0))
    yield from (op("Pow", a, 2.0), op("Max", a, b, 0.25), op("Neg", op("Sub", -1.0, op("Neg", a))))
    ones = [op("Cast", each, to=TensorProto.FLOAT) for each in (positive, op("Not", other))]
    yield op("Div", ones[0], op("Add", *ones))


def structural(op):
    rng, x = np.random.default_rng(0), op("Reshape", "joint_position", [3, 4, 5])
    turned, whole = op("Transpose", x, perm=[2, 0, 1]), op("Cast", x, to=TensorProto.INT64)
    yield op("Div", op("Cast", op("Mul", x, 9.0), to=TensorProto.INT64), 2)
    yield op("Flatten", op("Abs", turned), axis=2)
    yield op("Slice", turned, [-1, 1], [-9, 4], [0, 2], [-2, 2])
    yield op("Tile", op("Squeeze", op("Slice", x, [1, 1], [2, 3]), [0]), [2, 2])
    yield op("Expand", op("Unsqueeze", op("Gather", op("Sin", x), -1, axis=1), [1]), [3, 2, 5])
    yield from (op("Gather", x, [2, 0, 1, 0], axis=1), op("Concat", turned, turned, axis=-2))
    indices = op("Clip", op("Gather", whole, 0), -2, 2)
    yield op("Gather", rng.normal(size=(2, 3, 2)), indices, axis=1)
    yield op("GatherElements", turned, op("Unsqueeze", op("Slice", indices, [0, 0], [3, 2]), [0]))
    for kind in ("ReduceMin", "ReduceMax", "ReduceMean", "ReduceProd", "ReduceL2"):
        yield from (op(kind, x, axes=[1], keepdims=0), op(kind, turned, axes=[0, -1]), op(kind, x))
    yield from (op("ReduceSum", x, [0, 2]), op("ArgMax", x, axis=2), op("ArgMin", whole, axis=1))
    flat, column = op("Reshape", x, [5, 12]), op("Gather", op("Gather", x, 0), 0)
    yield from (op("MatMul", x, rng.normal(size=(3, 5, 2))), op("MatMul", column, flat))
    yield from (op("MatMul", x, column), op("MatMul", flat, op("Transpose", flat)))
    yield op("Gemm", flat, rng.normal(size=(2, 12)), [1.0, 2.0], transB=1, alpha=0.5, beta=2.0)
    yield from (op("CumSum", flat, -1), op("CumSum", x, 1, exclusive=1, reverse=1))
    yield op("Gemm", flat, flat, transA=1)
    yield op("ConstantOfShape", op("Shape", column))


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_every_operator_has_a_case():
    op = Builder()
    op.file("all.onnx", [*elementwise(op), *structural(op)])
    assert {node.op_type for node in op.nodes} >= {*LOWERINGS, *MOVES}


@pytest.mark.parametrize(
    ("cases", "oddities"), [(elementwise, [0, 1, np.nan, np.inf, -np.inf]), (structural, [0, 1])]
)
def test_operators_agree_with_onnxruntime(cases, oddities):
    op, rng = Builder(), np.random.default_rng(0)
    file = op.file("cases.onnx", list(cases(op)))
    given = np.where(
        rng.random((50, 60)) < 0.3, rng.choice(oddities, (50, 60)), rng.normal(size=(50, 60))
    )
    feed = {"joint_position": np.float32(given), "state": np.zeros((50, SIZE), "f")}
    (found,) = CEngine(file).run(["next_state"], feed)
    assert not found[:, -1].any(), "Some results were cut off."
    for row, values in enumerate(found):
        (wanted,) = file.session.run(["next_state"], {k: v[row, None] for k, v in feed.items()})
        np.testing.assert_allclose(values, wanted[0], rtol=1e-5, atol=1e-5)


def test_an_index_out_of_range_reads_the_nearest_end():
    op = Builder()
    indices = op("Cast", "joint_position", to=TensorProto.INT64)
    engine = CEngine(op.file("gather.onnx", [op("Gather", [1.0, 2.0, 3.0], indices)]))
    given = np.float32([10 * [1, -1, 1e9, -1e9, np.inf, np.nan]])
    (found,) = engine.run(
        ["next_state"], {"joint_position": given, "state": np.zeros((1, SIZE), "f")}
    )
    assert found[0, :6].tolist() == [2, 3, 3, 1, 3, 1]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (lambda op, x: op("Hardmax", x), "lacks the operator 'Hardmax'"),
        (lambda op, x: op("Neg", op("Cast", x, to=TensorProto.DOUBLE)), "graph in float64"),
        (lambda op, x: op("Reshape", x, op("ArgMax", x, axis=1, keepdims=0)), "depends on the in"),
    ],
)
def test_what_c_cannot_do_is_refused(case, cause):
    op = Builder()
    with pytest.raises(PgArmError, match=cause):
        engine_source(op.file("odd.onnx", [case(op, "joint_position")]))


def test_literals_keep_every_bit():
    numbers = np.random.default_rng(0).integers(0, 2**32, 2000, np.uint32).view("f")
    for number in [*numbers[np.isfinite(numbers)], np.float32(-0.0), np.float32(1e16)]:
        text = literal(float(number)).strip("()f")
        assert np.float32(text).tobytes() == number.tobytes() and not text.strip("-").isdigit()
