"""The compiled graph, behind the same `run` as an onnxruntime session."""

import ctypes
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.c.build import compiled
from pg_arm_deploy.policy_file import PolicyFile

# An array's memory as a pointer, which this gives sooner than `array.ctypes` does.
_writable: Callable[[Any], object] = (ctypes.c_char * 0).from_buffer


class CEngine:
    """Threads may share one, as each call has its own memory."""

    def __init__(self, file: PolicyFile) -> None:
        path, shapes = compiled(file), file.input_shapes()
        try:
            library = ctypes.CDLL(str(path))
        except OSError as error:
            raise PgArmError(f"Cannot load {error}. Delete it to have it compiled again.") from None
        self._rows = library.pg_arm_rows
        self._scratch_size = ctypes.c_int.in_dll(library, "pg_arm_scratch_size").value
        self._zeros = {name: bytes(4 * math.prod(shape)) for name, shape in shapes.items()}
        (self._joints,), (self._state_size,) = shapes["joint_position"], shapes["state"]

    def run(self, outputs: Sequence[str], feed: Mapping[str, Array]) -> list[Array]:
        """The named `outputs` for a batch of float32 inputs. Those left out are zeros."""
        rows, inputs = len(feed["state"]), []
        for name, zeros in self._zeros.items():
            values = feed.get(name)
            if values is None:
                inputs.append(zeros * rows)
            elif values.dtype.char == "f" and values.nbytes == len(zeros) * rows:
                inputs.append(values.tobytes())
            else:
                raise PgArmError(f"{name} needs {rows} × {len(zeros) // 4} float32 numbers.")
        target, state = np.empty((rows, self._joints), "f"), np.empty((rows, self._state_size), "f")
        scratch = np.empty(self._scratch_size, "f")
        self._rows(rows, *inputs, _writable(target), _writable(state), _writable(scratch))
        results = {"joint_target": target, "next_state": state}
        return [results[name] for name in outputs]
