"""Dataclasses as flags."""

import argparse
import dataclasses
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import tyro

from pg_arm_assets.robot_settings import RobotSettings

Flags = TypeVar("Flags")
Settings = TypeVar("Settings", bound=RobotSettings)
STYLE = (tyro.conf.AvoidSubcommands, tyro.conf.SuppressFixed, tyro.conf.FlagCreatePairsOff)


def parse(
    command: str, kind: type[Flags], arguments: Sequence[str], default: Flags | None = None
) -> Flags:
    given = tyro.MISSING_NONPROP if default is None else default
    return tyro.cli(kind, prog=f"pg-arm {command}", args=arguments, default=given, config=STYLE)


def narrowed(flags: object, kind: type[Settings]) -> Settings:
    """The settings among a command's flags."""
    return kind(**{field.name: getattr(flags, field.name) for field in dataclasses.fields(kind)})


def find_local_modules(name: str | None) -> None:
    """If `name` is written module:thing, let that module lie in the working folder."""
    if name and ":" in name:
        sys.path.append("")


def peek(arguments: Sequence[str], flag: str) -> str | None:
    """A flag's value, ahead of the real parsing: some flags decide the defaults of the others."""
    parser = argparse.ArgumentParser("pg-arm", add_help=False, allow_abbrev=False)
    parser.add_argument(flag, dest="value")
    value: str | None = parser.parse_known_args(arguments)[0].value
    return value


@dataclass(frozen=True, kw_only=True)
class ArmCheck:
    robot: str | None = None
    """Refuse the policy unless it was made for this preset or file."""
    xacro_args: tuple[str, ...] = ()
    """That file's xacro arguments, each written name:=value."""
    package_path: tuple[str, ...] = ()
    """Folders to search for its ROS packages."""

    def expected(self) -> RobotSettings | None:
        given = {field.name: getattr(self, field.name) for field in dataclasses.fields(ArmCheck)}
        return RobotSettings(**given) if self.robot else None
