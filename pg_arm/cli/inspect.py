"""pg-arm inspect"""

from collections.abc import Sequence
from dataclasses import dataclass

import tyro

import pg_arm
from pg_arm.cli.flags import peek
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.cli.flags import parse


@dataclass(frozen=True, kw_only=True)
class Inspect(RobotSettings):
    """Show the chain, limits, tool link, reach and assumptions that training would use."""

    robot: tyro.conf.Positional[str] = "panda"
    """panda, iiwa, xarm6, desk4, or a URDF or xacro file."""
    config: str | None = None
    """A TOML file of training settings, for its robot and cell."""
    picture: str | None = None
    """Save a PNG of the arm and its workspace."""


def main(program: str, arguments: Sequence[str]) -> int:
    config = peek(arguments, "--config")
    base = pg_arm.load_settings(config).robot_only() if config else RobotSettings()
    flags = parse(program, Inspect, arguments, Inspect(**vars(base)))
    from pg_arm.inspection import describe, unused_companions

    arm = pg_arm.inspect(flags.robot_only(), flags.picture)
    print(describe(arm), *unused_companions(arm, flags), sep="\n")
    return 0
