"""An exported file as C99: generated from its graph, and for the C engine compiled and called.

`translate` walks the graph. Each of the `operators` gives a `Formula` for one element of its
result, and a `Program` turns a formula into `loops` only when its values must be in memory.
"""

from importlib.util import find_spec

from pg_arm_deploy.base.errors import PgArmError


def require_extra() -> None:
    for package in ("onnx", "platformdirs"):
        if not find_spec(package):
            raise PgArmError(f"C needs the package {package}. Install the extra `c`, which has it.")
