"""From what a user names to an arm model."""

from collections.abc import Sequence
from pathlib import Path

from pg_arm_assets.cell import Cell
from pg_arm_assets.presets import PRESETS
from pg_arm_assets.resolve import resolve
from pg_arm_assets.source import open_source
from pg_arm_envs.arm import Arm
from pg_arm_envs.survey.survey import survey


def load_arm(
    robot: str | Path = "panda",
    tool_link: str | None = None,
    xacro_args: Sequence[str] = (),
    package_path: Sequence[str | Path] = (),
    cell: Cell | None = None,
) -> Arm:
    """Read, check and complete a preset, a URDF or a xacro file."""
    description = resolve(open_source(robot, tool_link, xacro_args, package_path))
    preset = robot if isinstance(robot, str) and robot in PRESETS else None
    return survey(description, cell or Cell(), preset)
