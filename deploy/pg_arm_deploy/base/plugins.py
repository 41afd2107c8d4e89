"""The user's own classes and functions, named as `module:Class`."""

import pkgutil
from typing import Any

from pg_arm_deploy.base.errors import PgArmError, described


def load_named(name: str, what: str) -> Any:
    """Import the object that `name` points to. That runs its module, so no stored file may name it.

    Args:
        what: What it is meant to be, such as "driver", for the error message.
    """
    module, _, member = name.partition(":")
    if not (module and member):
        raise PgArmError(f"There is no {what} '{name}'. Name yours as module:Class.")
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # A user's module can fail in any way.
        raise PgArmError(f"Cannot load the {what} {name}: {described(error)}") from error
