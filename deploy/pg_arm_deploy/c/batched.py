"""A function of the array API, traced and compiled, for batches of any size."""

import ctypes
import functools
import struct
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from itertools import accumulate
from typing import Any

import numpy as np

from pg_arm_deploy.base.arrays import Array, map_arrays
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.trees import TreeShape
from pg_arm_deploy.c.build import built, loaded, pointer_to
from pg_arm_deploy.c.lanes import lanes_source
from pg_arm_deploy.graph.traced_api import TracedApi

LANES = 16  # rows at a time: the floats of the widest vector register
WIDE = 32  # floats a row; narrower arguments are joined, as each one costs microseconds to pass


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
        trace, self._arguments = TracedApi().trace, TreeShape(tuple(example))
        given: list[Any] = self._arguments.size * [None]
        for n, leaf in sorted(self._arguments.leaves.items(), key=lambda each: each[1].size):
            given[n] = trace.input(f"in{n}", leaf) if leaf.size else trace.constant(leaf)
        try:
            with np.errstate(all="ignore"):
                traced = self._arguments.built(given)
                self._results = TreeShape(function(map_arrays(constants, trace.constant), *traced))
        except Exception as error:  # Code that steps outside the array API fails in many ways.
            raise PgArmError(f"Not all of the code can be traced: {error}") from error

        # An argument that is handed back is not copied, nor is one that nothing reads.
        results, places = self._results.leaves, {id(given[n]): n for n in self._arguments.leaves}
        self._sources = [places.get(id(results.get(n)), 0) for n in range(self._results.size)]
        made = {n: leaf for n, leaf in results.items() if not self._sources[n]}
        model = trace.model({f"out{n}": leaf for n, leaf in made.items() if leaf.example.size})
        self._read = [int(each.name.removeprefix("in")) for each in model.graph.input]
        self._flattened = {n: given[n].example.size for n in self._read if given[n].ndim != 2}
        ends = list(accumulate((leaf.example.size for leaf in made.values()), initial=0))
        self._columns = [(n, np.s_[:, ends[i] : ends[i + 1]]) for i, n in enumerate(made)]
        self._reshaped = [
            (n, leaf.shape[1:], leaf.dtype)
            for n, leaf in made.items()
            if leaf.ndim != 2 or leaf.dtype != np.float32
        ]
        self._narrow = sum(lanes == 1 or given[n].example.size < WIDE for n in self._read)
        self._width, self._lanes = ends[-1], lanes
        digest = sha256(model.SerializeToString()).hexdigest()
        source = functools.partial(lanes_source, model, lanes)
        self._path = (pool := ThreadPoolExecutor(1)).submit(built, f"{digest} {lanes}", source)
        pool.shutdown(wait=False)

    def wait(self) -> None:
        """Until it is compiled; raises what went wrong with that."""
        library = loaded(self._path.result())
        memory = np.zeros(ctypes.c_int.in_dll(library, "pg_arm_memory_size").value, np.float32)
        self._rows, self._memory = library.pg_arm_rows, pointer_to(memory)

    def __call__(self, *arguments: Any) -> Any:
        """Call `wait` first. In memory, the results have the batch last, as the lanes do."""
        given = self._arguments.flat(arguments)
        rows, results = len(given[self._read[0]]), [given[n] for n in self._sources]
        for n, width in self._flattened.items():
            given[n] = given[n].reshape(rows, width)
        read, by_row = [given[n] for n in self._read], self._batch_last(rows)
        if narrow := self._narrow:
            read[:narrow] = [np.concatenate(read[:narrow], axis=1, dtype=np.float32)]
        matrices = [by_row, *(each.astype(np.float32, copy=False) for each in read)]
        self._rows(rows, b"".join(map(_described, matrices)), self._memory)
        for n, columns in self._columns:
            results[n] = by_row[columns]
        for n, shape, dtype in self._reshaped:
            results[n] = results[n].reshape(rows, *shape).astype(dtype, copy=False)
        return self._results.built(results)

    def _batch_last(self, rows: int) -> Array:
        """Each column begins a cache line. An odd number of lines apart, they share no sets."""
        if self._lanes == 1:
            return np.empty((self._width, rows), np.float32).T
        step = (-(-rows // LANES) | 1) * LANES
        memory = np.empty(self._width * step + LANES, np.float32)
        memory = memory[-memory.ctypes.data // 4 % LANES :][: self._width * step]
        return memory.reshape(self._width, step)[:, :rows].T


def _described(values: Array) -> bytes:
    """As the `matrix` of lanes.c.in."""
    row_step, column_step = values.strides
    return struct.pack("Pnnn", values.ctypes.data, values.shape[1], row_step // 4, column_step // 4)
