"""Knowing what a program will do before the arm moves."""

import contextlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.checked import CheckedDriver
from pg_arm_deploy.drivers.limits import require_speed, top_speed
from pg_arm_deploy.drivers.protocol import Driver, has_gripper
from pg_arm_deploy.inputs import MAX_READING, checked
from pg_arm_deploy.loop.goal_checks import GoalChecker, angles
from pg_arm_deploy.loop.options import LoopOptions
from pg_arm_deploy.loop.rehearsal import WaypointCheck, rehearse
from pg_arm_deploy.loop.scene_messages import require_free_start
from pg_arm_deploy.loop.waypoint import GoalLike, Joints
from pg_arm_deploy.scene import Scene


@dataclass(frozen=True)
class ProgramCheck:
    """`reached` is whether every waypoint is, and `seconds` is their sum."""

    reached: bool
    seconds: float
    waypoints: list[WaypointCheck]

    def in_words(self) -> str:
        rows = ["waypoint  time [s]  clearance [mm]  to the cell [mm]  result"]
        for each in self.waypoints:
            name = f"{each.name!r} " if each.name else ""
            missed = f"BLOCKED {each.error_mm:.1f} mm away: {each.reason}"
            cell = "" if each.cell_clearance_mm is None else f"{each.cell_clearance_mm:.1f}"
            rows.append(
                f"{each.number:8}  {each.seconds:8.2f}  {each.clearance_mm:14.1f}  {cell:>16}  "
                f"{name}{'reached' if each.reached else missed}"
            )
        reached, count = sum(each.reached for each in self.waypoints), len(self.waypoints)
        total = f"{reached} of {count} reached, in {self.seconds:.2f} s on an ideal servo."
        return "\n".join([*rows, f"{total} Nothing was sent."])


def check_program(
    controller: Controller,
    *goals: GoalLike,
    driver: Driver | None = None,
    start: Joints | None = None,
    obstacles: ArrayLike | None = None,
    speed: float | None = None,
    scene: Scene | None = None,
) -> ProgramCheck:
    """Play `goals` on an ideal servo. Nothing is sent, and `controller` is left as it is.

    Args:
        driver: Gives the start, the default speed, and whether there is a gripper.
        start: Joint angles, as in a `Waypoint`; by default the driver's reading, or home.

    Raises:
        PgArmError: If a goal is not valid, or the start is inside a shape. A goal that is only out
            of reach is reported.
    """
    if any(map(callable, goals)):
        raise PgArmError("A goal that is a function of time cannot be checked beforehand.")
    speed = LoopOptions(speed=speed).start_speed(driver)
    checker = GoalChecker(controller, driver is None or has_gripper(driver))
    surroundings = checker.surroundings(obstacles, scene)
    moves, position = checker.program(goals, surroundings), controller.home
    if driver is not None:
        require_speed(speed, top_speed(controller, driver))
        with contextlib.closing(CheckedDriver(driver, controller)) as arm:
            position = arm.read_in_range()
    if start is not None:
        position = np.ravel(checked("start", angles(controller, start), len(position), MAX_READING))
        controller.require_in_range(position[None])
    require_free_start(surroundings.during(moves[0]), checker.probe, position)
    found = list(rehearse(controller, moves, position, surroundings, speed))
    return ProgramCheck(all(w.reached for w in found), sum(w.seconds for w in found), found)
