"""One task a file: `reach.py` holds the class `Reach`, and is `PgArm/Reach-v0`."""

import pkgutil


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if module.name != "protocol"]
