"""What a xacro file may do.

Its expressions are Python. The library blocks only the plainest ways from an expression to the
rest of the interpreter, and a description is a file that people download.
"""

import ast
import os
import resource
import sys
import types
from collections.abc import Container, Mapping
from functools import partial
from typing import Any

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.xacro.expand import MAX_MEMORY, MAX_SECONDS

DATA_FILES = (".yaml", ".yml", ".json", ".xml")  # for load_yaml, and the packages' manifests
# Private names, and the attributes that lead from a generator to the interpreter's frames.
HIDDEN_PREFIXES = ("_", "gi_", "cr_", "ag_")
INTERPRETER = {
    name
    for kind in (types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType)
    for name in dir(kind)
}
HARMLESS_EVENTS = ("compile", "exec", "builtins.id", "object.", "sys._getframe", "sys.excepthook")
LISTING_EVENTS = ("os.listdir", "os.scandir", "glob.", "pathlib.Path.glob")


class _Confined(ast.NodeTransformer):
    """Xacro lets `table._key` stand for `table["_key"]`, and only that meaning is kept."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if not node.attr.startswith(HIDDEN_PREFIXES):
            return node
        if node.attr.startswith("__") or node.attr in INTERPRETER:
            raise DescriptionError(f"the attribute '{node.attr}' is not allowed")
        return ast.Subscript(node.value, ast.Constant(node.attr), node.ctx)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id.startswith("__"):
            raise DescriptionError(f"the name '{node.id}' is not allowed")
        return node


def evaluate(expression: str, names: dict[str, Any], local: Mapping[str, Any] | None = None) -> Any:
    """An expression's value, with no built-in function and no way to reach one."""
    parsed = ast.parse(expression.strip(), "<expression>", "eval")
    tree = ast.fix_missing_locations(_Confined().visit(parsed))
    names.update(__builtins__={})  # In place: xacro's table of names resolves them lazily.
    return eval(compile(tree, "<expression>", "eval"), names, local)


def confine(documents: Container[str]) -> None:
    """From now on this process computes within limits, and reads only data and `documents`."""
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))
    if sys.platform == "linux":  # Other systems accept no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    sys.addaudithook(partial(_audit, documents))


def _audit(documents: Container[str], event: str, details: tuple[Any, ...]) -> None:
    if event == "open":
        path, _, flags = details
        is_description = str(path) in documents or str(path).lower().endswith(DATA_FILES)
        if flags & (os.O_WRONLY | os.O_RDWR) or not is_description:
            raise DescriptionError(
                f"it opens {path}, and may only read includes and {', '.join(DATA_FILES)} files"
            )
    elif not event.startswith(HARMLESS_EVENTS + LISTING_EVENTS):
        raise DescriptionError(f"it tries something that is not allowed ({event})")
