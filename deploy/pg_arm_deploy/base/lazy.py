"""Public names that are imported on first use, so that `--help` waits for no heavy library."""

import importlib
import sys
from collections.abc import Callable, Mapping
from typing import Any


def lazy_names(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A `__getattr__` for `package`. `homes` gives each name's module. `dir` lists them too."""
    members = vars(sys.modules[package])
    members["__dir__"] = lambda: sorted({*members, *homes})

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return getattr(importlib.import_module(homes[name]), name)

    return find
