"""From what a user gave to moves that the loop can make, or to the reason why it cannot."""

import copy
import math
import time
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.checks import require, require_one_of
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.inputs import Goal
from pg_arm_deploy.loop.move import Move
from pg_arm_deploy.loop.options import MIN_SPEED
from pg_arm_deploy.loop.scene_checks import require_fit, require_handling
from pg_arm_deploy.loop.surroundings import Surroundings
from pg_arm_deploy.loop.tool_probe import ToolProbe
from pg_arm_deploy.loop.waypoint import GoalLike, GoalSource, Joints, Waypoint, labelled
from pg_arm_deploy.scene import Pose, Scene

FAR = 1.5  # reaches. A nearer goal may be a near miss, which ends blocked; this one is a mistake.
GRIPPER_SECONDS = 1.0  # in which common grippers close over their whole stroke
MAX_WAIT = 3600.0  # s
GOALS_A_TURN = 8  # checked before the loop's threads get the interpreter back


class GoalChecker:
    def __init__(self, controller: Controller, has_gripper: bool) -> None:
        self.controller, self._has_gripper = controller, has_gripper
        self.probe = ToolProbe(controller)
        self._reach = self.probe.reach()

    def program(
        self, goals: Sequence[GoalSource], surroundings: Surroundings, last: Move | None = None
    ) -> list[Move]:
        """The moves that follow the `last` one, in `surroundings` as those moves change them."""
        require(len(goals) > 0, "The list of goals", goals, "at least one long")
        moves, opening = list[Move](), None
        for number, source in enumerate(goals, 1):
            given = source(0.0) if callable(source) else source
            with labelled(number, getattr(given, "name", ""), is_alone=len(goals) == 1):
                last = self.move(given, surroundings, last, opening)
                require_near(last.goal, self._reach)
                require_handling(last, surroundings)
                surroundings = surroundings.during(last).after(last, Pose(), is_there=False)
                if surroundings.scene and (last.put_down or last.goal.obstacles is not None):
                    require_fit(self.controller, surroundings)
            moves.append(last._replace(source=source) if callable(source) else last)
            opening = opening if last.gripper is None else last.gripper
            if number % GOALS_A_TURN == 0:
                time.sleep(0)
        return moves

    def move(
        self,
        given: GoalLike,
        surroundings: Surroundings,
        last: Move | None,
        opening: float | None = None,
    ) -> Move:
        """`opening` is what the gripper has been asked for so far."""
        if not isinstance(given, Waypoint):
            return Move(self._copy(given if isinstance(given, Goal) else Goal(given), surroundings))
        _require_between("speed", given.speed, MIN_SPEED, 1, "as a share")
        _require_between("blend", given.blend, 0, round(self._reach, 2), "in metres")
        if given.gripper is not None:
            _require_between("gripper", given.gripper, 0, 1, "closed to open")
            if not self._has_gripper:
                raise PgArmError("It moves the gripper, and this arm's driver has none.")
        gripper = None if given.gripper in (None, opening) else given.gripper
        wait = GRIPPER_SECONDS * (gripper is not None) if given.wait is None else given.wait
        _require_between("wait", wait, 0, MAX_WAIT, "in seconds")
        if given.blend and (wait or gripper is not None):
            raise PgArmError(
                "The arm must stop to wait or to move the gripper, so it cannot blend."
            )
        goal = self._copy(self._goal_of(given, last), surroundings)
        handling = given.touch, given.pick_up, bool(given.put_down)
        return Move(goal, float(given.speed), given.blend, gripper, wait, given.name, *handling)

    def surroundings(self, obstacles: ArrayLike | None, scene: Scene | None) -> Surroundings:
        """Those at the start of a run. A scene file that is given no scene has an empty one."""
        if scene is None and self.controller.max_shapes:
            scene = Scene()
        found = Surroundings(None if obstacles is None else self.obstacles(obstacles), scene)
        require_fit(self.controller, found)
        return found

    def obstacles(self, obstacles: ArrayLike) -> ArrayLike | None:
        require(obstacles is not None, "obstacles", obstacles, "a list, which may be empty")
        return self._copy(self.probe.origin._replace(obstacles=obstacles), Surroundings()).obstacles

    def _goal_of(self, given: Waypoint, last: Move | None) -> Goal:
        if given.joints is not None and given.position is None and given.orientation is not None:
            raise PgArmError("A goal gives either an orientation or joint angles, not both.")
        if given.position is None and given.orientation is None and given.joints is None:
            if last is None or last.source:
                raise PgArmError("It needs a position or joints, as no fixed goal comes before it.")
            return last.goal._replace(obstacles=given.obstacles)
        return Goal(
            goal_position=given.position,
            goal_orientation=given.orientation,
            obstacles=given.obstacles,
            straight=None if given.straight is False else given.straight,
            tool_speed=given.tool_speed,
            goal_joints=None if given.joints is None else angles(self.controller, given.joints),
        )

    def _copy(self, goal: Goal, surroundings: Surroundings) -> Goal:
        """It is checked in `surroundings`, but does not take them on."""
        if goal.shapes is not None or goal.carried is not None:
            raise PgArmError(
                "The loop takes shapes and a carried part as its scene, not in a goal."
            )
        inputs = self.controller.checked(surroundings.around(goal))
        if goal.obstacles is not None and "obstacles" not in inputs:  # They went into `shapes`.
            inputs["obstacles"] = np.array(goal.obstacles, np.float32).reshape(1, -1, 4)
        return Goal(
            **{
                name: inputs[name][0] if name in inputs and np.ndim(value) else copy.copy(value)
                for name, value in goal._asdict().items()
            }
        )


def angles(controller: Controller, joints: Joints) -> ArrayLike:
    """In the order of the policy's joints."""
    names = controller.joint_names
    if isinstance(joints, str):
        poses = {**controller.file.metadata.get("named_poses", {}), "home": controller.home}
        name = (
            joints if joints in poses else {n.lower(): n for n in poses}.get(joints.lower(), joints)
        )
        require_one_of("The named pose", name, poses)
        return np.array(poses[name], float)
    if isinstance(joints, Mapping):
        for name in joints:
            require_one_of("A joint's name", name, names)
        if missing := [name for name in names if name not in joints]:
            raise PgArmError(f"Give an angle for every joint; {', '.join(missing)} has none.")
        return [joints[name] for name in names]
    return joints


def require_near(goal: Goal, reach: float) -> None:
    point = np.ravel(goal.goal_position if goal.goal_position is not None else 0)
    if (distance := math.hypot(*point)) > FAR * reach:
        raise PgArmError(
            f"The goal {' '.join(f'{x:g}' for x in point)} is {distance:.3g} m from the origin, "
            f"and the arm reaches about {reach:.2f} m. Goals are in metres."
        )


def _require_between(name: str, value: float, lowest: float, highest: float, unit: str) -> None:
    holds = isinstance(value, Real) and lowest <= value <= highest
    require(holds, name, value, f"from {lowest:g} to {highest:g}, {unit}")
