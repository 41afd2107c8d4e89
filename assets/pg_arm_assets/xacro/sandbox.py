"""What a xacro file may do.

Its expressions are Python. The library blocks only the plainest ways from an expression to the
rest of the interpreter, and a description is a file that people download.
"""

import ast
import os
import resource
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.xacro.expand import MAX_MEMORY, MAX_SECONDS

READABLE = (
    ".xacro",
    ".urdf",
    ".xml",
    ".yaml",
    ".yml",
    ".gazebo",
    ".sdf",
    ".trans",
    ".ros2_control",
)
# Private names, and the attributes that lead from a generator to the interpreter's frames.
HIDDEN_PREFIXES = ("_", "gi_", "cr_", "ag_")
HARMLESS_EVENTS = ("compile", "exec", "builtins.id", "object.", "sys._getframe", "sys.excepthook")
LISTING_EVENTS = ("os.listdir", "os.scandir", "glob.", "pathlib.Path.glob")


def evaluate(expression: str, names: dict[str, Any], local: Mapping[str, Any] | None = None) -> Any:
    """An expression's value, with no built-in function and no way to reach one."""
    tree = ast.parse(expression.strip(), "<expression>", "eval")
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr.startswith(HIDDEN_PREFIXES):
            raise DescriptionError(f"the attribute '{node.attr}' is not allowed")
        if isinstance(node, ast.Name) and node.id.startswith("__"):
            raise DescriptionError(f"the name '{node.id}' is not allowed")
    names.update(__builtins__={})  # In place: xacro's table of names resolves them lazily.
    return eval(compile(tree, "<expression>", "eval"), names, local)


def confine(readable: Path) -> None:
    """From now on this process computes within limits, reads descriptions, and does no more."""
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))
    if sys.platform == "linux":  # Other systems accept no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    sys.addaudithook(partial(_audit, str(readable)))


def _audit(readable: str, event: str, details: tuple[Any, ...]) -> None:
    if event == "open":
        path, _, flags = details
        is_description = str(path) == readable or str(path).lower().endswith(READABLE)
        if flags & (os.O_WRONLY | os.O_RDWR) or not is_description:
            raise DescriptionError(
                f"it opens {path}, and may only read {', '.join(READABLE)} files"
            )
    elif not event.startswith(HARMLESS_EVENTS + LISTING_EVENTS):
        raise DescriptionError(f"it tries something that is not allowed ({event})")
