"""Refusing a bad value by name."""

from collections.abc import Collection

from pg_arm_deploy.base.errors import PgArmError


def require(holds: bool, name: str, value: object, expected: str) -> None:
    if not holds:
        raise PgArmError(f"{name} is {value!r}; it must be {expected}.")


def require_one_of(name: str, value: object, choices: Collection[object]) -> None:
    require(value in choices, name, value, f"one of {', '.join(map(str, choices))}")
