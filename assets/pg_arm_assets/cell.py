"""Settings that describe where an arm works. Lengths are in metres."""

import math
import os
from dataclasses import dataclass, field
from typing import Any, Literal

from pg_arm_assets.errors import DescriptionError

Point = tuple[float, float, float]
MAX_BOXES = 32
MAX_GRIPPER_OFFSET = 1.0  # m; an adapter plate in millimetres is past this


@dataclass(frozen=True)
class Box:
    """A box along the axes of the URDF's root frame, given by two opposite corners."""

    lower: Point
    upper: Point

    def __post_init__(self) -> None:
        sides = [high - low for low, high in zip(self.lower, self.upper, strict=False)]
        if len(sides) != 3 or not all(0 < side < math.inf for side in sides):
            raise DescriptionError(
                f"A box needs lower below upper in x, y and z; got {self.lower} and {self.upper}."
            )


@dataclass(frozen=True)
class Cell:
    """What the description cannot know: the tool, the load, the mounting and the surroundings."""

    tool_offset: Point = (0.0, 0.0, 0.0)
    """The point to steer, in the tool link's frame [m]."""
    payload: float = 0.0
    """Mass carried at that point [kg]."""
    spare_payload: float | Literal["auto"] = "auto"
    """More mass that it may carry at times [kg]; auto is up to 7% of the arm's moving mass."""
    joint_limits: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Lower and upper limits, by joint name [rad or m]. Equal ones lock the joint there."""
    speed_limits: dict[str, float] = field(default_factory=dict)
    """By joint name, at most the description's [rad/s or m/s]."""
    acceleration_limits: dict[str, float] = field(default_factory=dict)
    """By joint name [rad/s² or m/s²]."""
    effort_limits: dict[str, float] = field(default_factory=dict)
    """By joint name, in place of the description's [N·m or N]."""
    home: dict[str, float] = field(default_factory=dict)
    """The home pose, by joint name; the other joints' angles are chosen [rad or m]."""
    mounting: Literal["table", "wall", "ceiling"] = "table"
    """Up is the root frame's +z on a table, +x on a wall and -z on a ceiling."""
    table_height: float | Literal["none", "auto"] = "auto"
    """The table top's height above the root frame [m]; auto is 0 on a table, else none."""
    boxes: tuple[Box, ...] = ()
    """Fixed obstacles along the root frame's axes."""
    goal_region: Box | None = None
    """Where goals are drawn from; by default, wherever the tool can go."""
    jerk_limits: dict[str, float] = field(default_factory=dict)
    """By joint name [rad/s³ or m/s³]."""
    gripper: str | None = None
    """A URDF or xacro file of a gripper to mount on the arm."""
    gripper_link: str | None = None
    """The arm's link that carries it."""
    gripper_xyz: Point = (0.0, 0.0, 0.0)
    """Where its root link is, in that link's frame [m]."""
    gripper_rpy: Point = (0.0, 0.0, 0.0)
    """How its root link is turned there, as in a URDF's origin [rad]."""
    gripper_xacro_args: tuple[str, ...] = ()
    """Its file's xacro arguments, each written name:=value."""
    scene: str | None = None
    """A scene file, whose shapes become fixed obstacles."""
    shapes: tuple[dict[str, Any], ...] = ()
    """More of them, each a table as in a scene file."""

    def __post_init__(self) -> None:
        self._check_gripper()
        if self.scene is not None:  # Callers often have a Path.
            object.__setattr__(self, "scene", os.fspath(self.scene))
        if self.mounting not in ("table", "wall", "ceiling"):
            raise DescriptionError(f"mounting is '{self.mounting}'; use table, wall or ceiling.")
        height = self.table_height
        if not (height in ("none", "auto") if isinstance(height, str) else math.isfinite(height)):
            raise DescriptionError(f"table_height is {height!r}; use a number, 'none' or 'auto'.")
        if len(self.tool_offset) != 3 or not all(abs(x) <= 10 for x in self.tool_offset):
            raise DescriptionError(f"tool_offset is {self.tool_offset}; give x, y, z in metres.")
        if not 0 <= self.payload < math.inf:
            raise DescriptionError(f"payload is {self.payload}; give a mass of 0 kg or more.")
        spare = self.spare_payload
        if not (spare == "auto" if isinstance(spare, str) else 0 <= spare < math.inf):
            raise DescriptionError(f"spare_payload is {spare!r}; give 0 kg or more, or 'auto'.")
        if len(self.boxes) > MAX_BOXES:
            raise DescriptionError(f"There are {len(self.boxes)} boxes; the limit is {MAX_BOXES}.")
        for joint, ends in self.joint_limits.items():
            if len(ends) != 2 or not -math.inf < ends[0] <= ends[1] < math.inf:
                raise DescriptionError(f"joint_limits of '{joint}' are {ends}; they must rise.")
        for setting in ("speed_limits", "acceleration_limits", "jerk_limits", "effort_limits"):
            for joint, value in getattr(self, setting).items():
                if not 0 < value < math.inf:
                    raise DescriptionError(
                        f"{setting} of '{joint}' is {value}; it must be above 0."
                    )

    def _check_gripper(self) -> None:
        xyz, rpy = self.gripper_xyz, self.gripper_rpy
        if self.gripper:
            object.__setattr__(self, "gripper", os.fspath(self.gripper))
        elif self.gripper_link or self.gripper_xacro_args or any((*xyz, *rpy)):
            raise DescriptionError("The cell places a gripper, but cell.gripper names no file.")
        if len(xyz) != 3 or not all(abs(x) <= MAX_GRIPPER_OFFSET for x in xyz):
            raise DescriptionError(f"gripper_xyz is {xyz}; give x, y, z in metres.")
        if len(rpy) != 3 or not all(abs(angle) <= 2 * math.pi for angle in rpy):
            raise DescriptionError(f"gripper_rpy is {rpy}; give roll, pitch and yaw in radians.")
