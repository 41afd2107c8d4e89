"""A function of the array API, traced and compiled, for batches of any size."""

import ctypes
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from itertools import accumulate
from typing import Any

import numpy as np
import onnx

from pg_arm_deploy.base.arrays import Array, map_arrays
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.c.build import built, loaded, pointer_to
from pg_arm_deploy.graph.traced_api import TracedApi

LANES = 16  # rows at a time: the floats of the widest vector register


class Batched:
    """`function(constants, *arguments)`, in float32. It is compiled in the background.

    Arguments and results are arrays with the batch first, in nested tuples and dicts. A row's
    results must depend on that row alone. Threads may not share one.

    Args:
        constants: Nested dataclasses, whose arrays are compiled in.
        example: Arguments for a batch of one. Only their shapes and types count.
        lanes: `LANES`, or 1 for batches too small to fill those.
    """

    def __init__(
        self, function: Callable[..., Any], constants: Any, example: Sequence[Any], lanes: int
    ) -> None:
        trace, arguments = TracedApi().trace, leaves(example)
        given = [
            trace.input(f"in{n}", leaf) if leaf.size else trace.constant(leaf)
            for n, leaf in enumerate(arguments)
        ]
        try:
            with np.errstate(all="ignore"):
                traced = rebuilt(example, iter(given))
                self._tree = function(map_arrays(constants, trace.constant), *traced)
        except (AttributeError, TypeError) as error:
            raise PgArmError(f"Not all of the code can be traced: {error}") from error

        # An argument that is handed back is not copied, nor is one that nothing reads.
        results, numbers = leaves(self._tree), {id(leaf): n for n, leaf in enumerate(given)}
        made = {n: leaf for n, leaf in enumerate(results) if id(leaf) not in numbers}
        model = trace.model({f"out{n}": leaf for n, leaf in made.items() if leaf.example.size})
        self._read = [int(each.name.removeprefix("in")) for each in model.graph.input]
        self._results = [numbers.get(id(leaf), 0) for leaf in results]
        ends = list(accumulate((leaf.example.size for leaf in made.values()), initial=0))
        self._made = [
            (n, slice(*ends[i : i + 2]), leaf.shape[1:] if leaf.ndim != 2 else None, leaf.dtype)
            for i, (n, leaf) in enumerate(made.items())
        ]
        self._widths = sum(arguments[n].size for n in self._read), ends[-1]
        digest = sha256(model.SerializeToString()).hexdigest()
        source = functools.partial(_source, model, lanes)
        self._path = (pool := ThreadPoolExecutor(1)).submit(built, f"{digest} {lanes}", source)
        pool.shutdown(wait=False)

    def wait(self) -> None:
        """Until it is compiled; raises what went wrong with that."""
        library = loaded(self._path.result())
        memory = np.zeros(ctypes.c_int.in_dll(library, "pg_arm_memory_size").value, np.float32)
        self._rows, self._memory = library.pg_arm_rows, pointer_to(memory)

    def __call__(self, *arguments: Any) -> Any:
        """Call `wait` first. In memory, the results have the batch last, as the lanes do."""
        given = leaves(arguments)
        rows, read = len(given[0]), [given[n] for n in self._read]
        inputs, outputs = (np.empty((width, rows), np.float32) for width in self._widths)
        flat = [x if x.ndim == 2 else x.reshape(rows, math.prod(x.shape[1:])) for x in read]
        np.concatenate(flat, axis=1, out=inputs.T)
        self._rows(rows, pointer_to(inputs), pointer_to(outputs), self._memory)
        results = [given[n] for n in self._results]
        for n, columns, shape, dtype in self._made:
            leaf = outputs[columns].T
            leaf = leaf if shape is None else leaf.reshape(rows, *shape)
            results[n] = leaf if dtype is outputs.dtype else leaf.astype(dtype)
        return rebuilt(self._tree, iter(results))


def leaves(tree: Any) -> list[Any]:
    """The arrays in nested tuples and dicts; a dict's in the order of its sorted keys."""
    found: list[Any] = []
    for part in map(tree.get, sorted(tree)) if isinstance(tree, dict) else tree:
        found += leaves(part) if isinstance(part, (tuple, dict)) else [part]
    return found


def rebuilt(like: Any, arrays: Iterator[Array]) -> Any:
    """The inverse of `leaves`."""
    if isinstance(like, dict):
        keys = sorted(like)
        parts = dict(zip(keys, rebuilt(tuple(map(like.get, keys)), arrays), strict=True))
        return {key: parts[key] for key in like}
    found = [rebuilt(x, arrays) if isinstance(x, (tuple, dict)) else next(arrays) for x in like]
    return tuple.__new__(type(like), found)


def _source(model: onnx.ModelProto, lanes: int) -> str:
    from pg_arm_deploy.c.sources import lanes_source  # Only needed if the cache lacks it.

    return lanes_source(model, lanes)
