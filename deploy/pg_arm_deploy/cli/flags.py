"""Dataclasses as flags."""

import dataclasses
import sys
from collections.abc import Sequence
from typing import TypeVar

import tyro

from pg_arm_deploy.base.checks import require

Flags = TypeVar("Flags")
STYLE = (tyro.conf.AvoidSubcommands, tyro.conf.SuppressFixed, tyro.conf.FlagCreatePairsOff)


def parse(
    program: str, kind: type[Flags], arguments: Sequence[str], default: Flags | None = None
) -> Flags:
    given = tyro.MISSING_NONPROP if default is None else default
    return tyro.cli(kind, prog=program, args=arguments, default=given, config=STYLE)


def narrowed(flags: object, kind: type[Flags]) -> Flags:
    """The settings among a command's flags."""
    fields = dataclasses.fields(kind)  # type: ignore[arg-type]
    return kind(**{field.name: getattr(flags, field.name) for field in fields})


def named_values(flag: str, words: Sequence[str]) -> dict[str, str]:
    """Words of the form name=value."""
    for word in words:
        require("=" in word, flag, word, "name=value")
    return {name.replace("-", "_"): value for name, value in (w.split("=", 1) for w in words)}


def find_local_modules(name: str | None) -> None:
    """If `name` is written module:thing, let that module lie in the working folder."""
    if name and ":" in name:
        sys.path.append("")
