"""Settings that say which arm is meant."""

import dataclasses
import os
from dataclasses import dataclass, field

from pg_arm_assets.cell import Cell
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.presets import PRESETS


@dataclass(frozen=True, kw_only=True)
class RobotSettings:
    """Which arm, and where it stands."""

    robot: str = "panda"
    """panda, iiwa, xarm6, desk4, or a URDF or xacro file."""
    tool_link: str | None = None
    """The link to steer; by default it is found by its place and name."""
    xacro_args: tuple[str, ...] = ()
    """Arguments of a xacro file, each written name:=value."""
    package_path: tuple[str, ...] = ()
    """Folders to search for ROS packages, besides those around the file."""
    srdf: str | None = None
    """A MoveIt SRDF, for the chain, the pairs that need no check, and named poses."""
    srdf_group: str | None = None
    """Its planning group to control; by default the only one that is an arm."""
    srdf_xacro_args: tuple[str, ...] = ()
    """Its arguments, if it is a xacro file."""
    moveit_limits: str | None = None
    """A MoveIt joint_limits.yaml, whose limits are kept to as well as the description's."""
    cell: Cell = field(default_factory=Cell)

    def __post_init__(self) -> None:
        for name in ("robot", "srdf", "moveit_limits"):  # Callers often have a Path.
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, os.fspath(path))
        if not self.srdf and (self.srdf_group or self.srdf_xacro_args):
            raise DescriptionError("srdf_group and srdf_xacro_args need an SRDF: give --srdf.")

    @property
    def preset(self) -> str | None:
        return self.robot if self.robot in PRESETS else None

    def robot_only(self) -> "RobotSettings":
        """Without the settings that a subclass adds."""
        names = [setting.name for setting in dataclasses.fields(RobotSettings)]
        return RobotSettings(**{name: getattr(self, name) for name in names})
