"""Flags that several commands share."""

import argparse
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from pg_arm.settings import TrainSettings
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.cli.flags import find_local_modules


def peek(arguments: Sequence[str], flag: str) -> str | None:
    """A flag's value, ahead of the real parsing: some flags decide the defaults of the others."""
    parser = argparse.ArgumentParser("pg-arm", add_help=False, allow_abbrev=False)
    parser.add_argument(flag, dest="value")
    value: str | None = parser.parse_known_args(arguments)[0].value
    return value


def find_own_modules(settings: TrainSettings, *more: str) -> None:
    """Let each module that the settings name lie in the working folder."""
    for name in (settings.task, settings.algo, settings.env, *settings.sim.extra_rewards, *more):
        find_local_modules(str(name))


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
