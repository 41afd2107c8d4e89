"""The compiled graph, behind the same `run` as an onnxruntime session."""

import ctypes
import math
from collections.abc import Mapping, Sequence

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.c.build import compiled, loaded, pointer_to
from pg_arm_deploy.policy_file import PolicyFile


class CEngine:
    """Threads may share one, as each call has its own memory."""

    def __init__(self, file: PolicyFile) -> None:
        library, shapes = loaded(compiled(file)), file.input_shapes()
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
        self._rows(rows, *inputs, pointer_to(target), pointer_to(state), pointer_to(scratch))
        results = {"joint_target": target, "next_state": state}
        return [results[name] for name in outputs]
