import numpy as np
import onnx
import pytest
from onnx import numpy_helper


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("PG_ARM_CFLAGS", raising=False)
        yield


@pytest.fixture(scope="session", params=[0.05, 1, 100, 1e30, np.inf, np.nan])
def hostile(request, trained_for, tmp_path_factory):
    """The desk arm's file for `obstacles`, with random weights, of which some are this large."""
    model, rng = onnx.load(trained_for("obstacles")), np.random.default_rng(request.param_index)
    weights = [tensor for tensor in model.graph.initializer if ".layers." in tensor.name]
    assert len(weights) == 6
    scales = rng.permutation([request.param] * 3 + [1] * 3)
    for tensor, scale in zip(weights, scales, strict=True):
        values = np.float32(rng.normal(size=tensor.dims) * scale)
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    onnx.save(model, path := tmp_path_factory.mktemp("hostile") / "policy.onnx")
    return path
