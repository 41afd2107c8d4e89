"""The flags of `run` that say where to go."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import tyro

from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError

if TYPE_CHECKING:
    from pg_arm_deploy.controller import Controller
    from pg_arm_deploy.loop.waypoint import Joints, Waypoint
    from pg_arm_deploy.scene import Scene

OF_ONE_GOAL = ("orientation", "straight", "tool_speed", "gripper")  # named as `Waypoint`'s fields


@dataclass(frozen=True, kw_only=True)
class GoalFlags:
    goal: tuple[float, float, float] | None = None
    """X Y Z in the URDF's root frame [m]."""
    orientation: tuple[float, float, float, float] | None = None
    """The goal's quaternion, X Y Z W; for the tasks pose, axis and scene."""
    straight: bool = False
    """Keep the tool on the straight line to the goal."""
    tool_speed: float | None = None
    """The most that a straight move may go [m/s]."""
    joints: tuple[str, ...] = ()
    """Go to joint angles [rad]: each as name=angle, or all in order; or home, or a named pose."""
    gripper: float | None = None
    """The opening to ask for at the goal, from 0 (closed) to 1 (open)."""
    obstacles: tyro.conf.UseAppendAction[list[tuple[float, ...]]] = field(default_factory=list)
    """X Y Z RADIUS of each sphere [m]; for the tasks obstacles and scene."""
    scene: str | None = None
    """A TOML file of the shapes around the arm, and the part it carries; for the task scene."""
    waypoints: str | None = None
    """A file of goals to visit in turn, one a line: x y z [qx qy qz qw], or as its heading says."""
    stream: bool = False
    """Take such lines from standard input. Each replaces the goal at once."""

    def goals(
        self, controller: "Controller"
    ) -> tuple[list["Waypoint"], Iterator["Waypoint"] | None]:
        """Those that are known now, and the stream."""
        from pg_arm_deploy.loop.waypoint import Waypoint
        from pg_arm_deploy.loop.waypoint_file import parsed_waypoints, read_waypoints

        if sum(map(bool, (self.goal, self.joints, self.waypoints, self.stream))) > 1:
            raise PgArmError("Give one of --goal, --joints, --waypoints and --stream.")
        how = {name: getattr(self, name) for name in OF_ONE_GOAL}
        if self.goal or self.joints:
            return [Waypoint(self.goal, joints=joints_from("--joints", self.joints), **how)], None
        for name in (name for name, value in how.items() if value is not getattr(GoalFlags, name)):
            raise PgArmError(f"--{name.replace('_', '-')} belongs to a --goal.")
        if self.stream:
            # A file object of its own: a thread blocked in sys.stdin would abort Python's exit.
            lines = open(0, encoding="utf-8-sig", errors="replace", closefd=False)  # noqa: SIM115
            return [], parsed_waypoints(lines, "standard input", controller.joint_names)
        return read_waypoints(
            self.waypoints, controller.joint_names
        ) if self.waypoints else [], None

    def loaded_scene(self) -> "Scene | None":
        from pg_arm_deploy.scene import Scene

        return None if self.scene is None else Scene.load(self.scene)

    def spheres(self, controller: "Controller") -> list[list[float]] | None:
        numbers = [number for given in self.obstacles for number in given]
        require(len(numbers) % 4 == 0, "--obstacles", numbers, "X Y Z RADIUS for each sphere")
        spheres = [numbers[start : start + 4] for start in range(0, len(numbers), 4)]
        return spheres if spheres or controller.max_obstacles else None


def joints_from(flag: str, words: Sequence[str]) -> "Joints | None":
    """A pose's name, an angle for each joint in order, or name=angle for each."""
    named = dict(word.rsplit("=", 1) for word in words if "=" in word)
    try:
        if len(named) == len(words):
            return {name: float(angle) for name, angle in named.items()} or None
        return [float(word) for word in words]
    except ValueError:
        expected = "a pose's name, the joints' angles in order, or name=angle once for each"
        require(len(words) == 1 and not named, flag, " ".join(words), expected)
        return words[0]
