"""Expanding a xacro file, in a process of its own with limits on time and memory."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.urdf.locate import Locator
from pg_arm_assets.urdf.xml import Element

MAX_SECONDS = 5  # of processor time; real descriptions take well under one
MAX_MEMORY = 400_000_000
_EXPRESSION = re.compile(r"\$\{|\$\((find|arg|env|optenv|eval|cwd|dirname)\b")
_MODELLED = ("robot", "link", "joint")


def is_xacro(elements: list[Element]) -> bool:
    """By content, since makers save xacro as .urdf too.

    Expressions left in a simulator's own tags do not count: nothing here reads those.
    """

    def modelled(element: Element) -> bool:
        while element.parent and element.parent.parent:
            element = element.parent
        return element.tag in _MODELLED

    return any(
        element.tag.startswith("xacro:")
        or (_EXPRESSION.search(" ".join(element.attributes.values())) and modelled(element))
        for element in elements
    )


def expand(locator: Locator, arguments: Sequence[str]) -> bytes:
    """The URDF that the locator's file gives for `arguments`, each written `name:=value`."""
    for argument in arguments:
        if not re.match(r"[^:=\s]+:=", argument):
            raise DescriptionError(f"The xacro argument '{argument}' is not written name:=value.")
    request = {
        "file": str(locator.file.absolute()),
        "search_path": list(map(str, locator.search_path)),
        "arguments": dict(argument.split(":=", 1) for argument in arguments),
        "set_variables": list(os.environ),
    }
    # Of the user's environment, it gets what Python needs to start, and the names of the rest.
    needed = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-B", "-X", "utf8", "-m", "pg_arm_assets.xacro.process"],
            input=json.dumps(request).encode(),
            capture_output=True,
            env=needed | {"PYTHONPATH": os.pathsep.join(sys.path)},
            timeout=6 * MAX_SECONDS,
        )
    except subprocess.TimeoutExpired:
        child = None
    if child is None or child.returncode < 0:
        raise DescriptionError(f"{locator.file} takes over {MAX_SECONDS} s to expand, the limit.")
    if child.returncode:
        raise DescriptionError(child.stderr.decode(errors="replace").strip())
    return child.stdout
