"""Exported files whose networks do their worst."""

import numpy as np
import onnx
from onnx import numpy_helper


def with_random_weights(policy, rng, scale, path="hostile.onnx"):
    """Half of the network's tensors are as large as `scale`."""
    model = onnx.load(policy)
    weights = [tensor for tensor in model.graph.initializer if ".layers." in tensor.name]
    assert len(weights) >= 4
    scales = rng.permutation([scale, 1] * (len(weights) // 2))
    for tensor, size in zip(weights, scales, strict=True):
        values = np.float32(rng.normal(size=tensor.dims) * size)
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    onnx.save(model, path)
    return path
