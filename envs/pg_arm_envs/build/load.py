"""From what a user names to an arm model."""

import functools
from pathlib import Path

import numpy as np

from pg_arm_assets.description import Description, VisualMesh
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.geometry.visuals import plain_visuals, read_visuals
from pg_arm_assets.presets import PRESETS
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_assets.urdf.resolve import resolve
from pg_arm_assets.urdf.source import open_source
from pg_arm_envs.build.build import build_arm
from pg_arm_envs.model.arm import Arm


def load_arm(robot: str | Path | RobotSettings = "panda") -> Arm:
    """Read, check and complete a preset, a URDF or a xacro file."""
    settings = robot if isinstance(robot, RobotSettings) else RobotSettings(robot=str(robot))
    is_plain_preset = settings.preset and settings.robot_only() == RobotSettings(
        robot=settings.robot
    )
    return _preset_arm(settings.robot) if is_plain_preset else _surveyed(settings)


def load_visuals(arm: Arm, settings: RobotSettings | None = None) -> list[VisualMesh]:
    """How to draw `arm`: as its file says, if that is named or a preset; else as it collides."""
    if settings is None and arm.preset in PRESETS:
        settings = RobotSettings(robot=str(arm.preset), tool_link=arm.description.tool_link)
    if settings is None:
        return plain_visuals(arm.description)
    return read_visuals(open_source(settings), arm.description)


def require_same_arm(arm: Arm, settings: RobotSettings) -> None:
    """Refuse unless `settings` name an arm with the joints and geometry that `arm` has."""
    made_for = arm.description
    source = open_source(settings, fallback_tool_link=made_for.tool_link)
    if difference := _difference(made_for, resolve(source), arm.tool_offset):
        raise DescriptionError(
            f"The policy was made for '{made_for.name}', and {settings.robot} is another arm: "
            f"{difference}."
        )


@functools.cache
def _preset_arm(name: str) -> Arm:
    return _surveyed(RobotSettings(robot=name))


def _surveyed(settings: RobotSettings) -> Arm:
    return build_arm(resolve(open_source(settings)), settings.cell, settings.preset)


def _difference(made_for: Description, given: Description, tool_offset: np.ndarray) -> str | None:
    if made_for.joint_names != given.joint_names:
        return f"its joints are {', '.join(given.joint_names)}"
    for old, new in zip(made_for.joints, given.joints, strict=True):
        for part in ("slides", "origin", "axis", "lower", "upper", "velocity"):
            if not np.allclose(getattr(old, part), getattr(new, part), rtol=0, atol=1e-5):
                return f"joint '{new.name}' differs in '{part}'"
    same_tool = np.allclose(made_for.tool[:, 3], given.tool @ [*tool_offset, 1], rtol=0, atol=1e-5)
    return None if same_tool else f"its tool link '{given.tool_link}' is elsewhere"
