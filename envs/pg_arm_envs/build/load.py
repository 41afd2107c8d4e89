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
from pg_arm_assets.urdf.source import Source, open_source
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.build.build import build_arm
from pg_arm_envs.build.concave import resolve_and_split
from pg_arm_envs.model.arm import Arm

SAME = 1e-5  # m or rad


def load_arm(robot: str | Path | RobotSettings = "panda") -> Arm:
    """Read, check and complete a preset, a URDF or a xacro file."""
    settings = robot if isinstance(robot, RobotSettings) else RobotSettings(robot=str(robot))
    is_plain = settings.robot_only() == RobotSettings(robot=settings.robot)
    return _preset_arm(settings.robot) if settings.preset and is_plain else _built(settings)


def load_visuals(
    arm: Arm, settings: RobotSettings | None = None, moving_fingers: bool = False
) -> list[VisualMesh]:
    """How to draw `arm`: as its file says, if that is named or a preset; else as it collides.

    Args:
        moving_fingers: For `with_fingers(arm)`, in which the gripper's joints follow the arm's.
    """
    drawn = arm.description.with_moving_fingers() if moving_fingers else arm.description
    if settings is None and arm.preset in PRESETS:
        settings = RobotSettings(robot=str(arm.preset))
    if settings is None:
        return plain_visuals(drawn)
    return read_visuals(_reopened(arm.description, settings), drawn, moving_fingers)


def require_same_arm(arm: Arm, settings: RobotSettings) -> None:
    """Refuse unless `settings` name an arm with the joints and geometry that `arm` has."""
    made_for = arm.description
    given = resolve(_reopened(made_for, settings))
    if difference := _difference(made_for, given, arm.tool_offset):
        raise DescriptionError(
            f"The policy was made for '{made_for.name}', and {settings.robot} is another arm: "
            f"{difference}."
        )


@functools.cache
def _preset_arm(name: str) -> Arm:
    return _built(RobotSettings(robot=name))


def _built(settings: RobotSettings) -> Arm:
    preset = None if settings.cell.gripper else settings.preset
    return build_arm(resolve_and_split(open_source(settings)), settings.cell, preset)


def _reopened(made_for: Description, settings: RobotSettings) -> Source:
    """With the tool link and the locks that `made_for` was read with."""
    return open_source(settings, (made_for.tool_link, made_for.mount_link), made_for.given_ranges)


def _difference(made_for: Description, given: Description, tool_offset: Array) -> str | None:
    if made_for.joint_names != given.joint_names:
        return f"its joints are {', '.join(given.joint_names)}"
    old_chain, new_chain = (x.moving_joints[: x.tool_segment] for x in (made_for, given))
    if [joint.drive for joint in old_chain] != [joint.drive for joint in new_chain]:
        return "its mimic joints differ"
    for old, new in zip(made_for.joints + old_chain, given.joints + new_chain, strict=True):
        for part in ("prismatic", "origin", "axis", "lower", "upper", "velocity"):
            if not np.allclose(getattr(old, part), getattr(new, part), rtol=0, atol=SAME):
                return f"joint '{new.name}' differs in '{part}'"
        # A policy of format 1 knows no soft limits, and is for the same arm all the same.
        (low, high), (lower, upper) = new.usable_range, old.soft_range or new.usable_range
        if lower < low - SAME or upper > high + SAME:
            return f"joint '{new.name}' has tighter soft limits"
    if made_for.mount_link and not given.mount_link:
        return None  # The tool may be on the gripper, which the arm's file says nothing of.
    same_tool = np.allclose(made_for.tool[:, 3], given.tool @ [*tool_offset, 1], rtol=0, atol=SAME)
    return None if same_tool else f"its tool link '{given.tool_link}' is elsewhere"
