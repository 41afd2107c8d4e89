"""Driving an arm in real time with an exported file."""

import contextlib
import pkgutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pg_arm.stored_arm import arm_of
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.controller import Controller, checked_goal
from pg_arm_deploy.driver import Driver
from pg_arm_deploy.errors import PgArmError
from pg_arm_deploy.loop import RunReport, run_loop
from pg_arm_envs.draws import Draws
from pg_arm_envs.driver import PyBulletDriver


def run(
    policy: str | Path,
    goal: Sequence[float] | None = None,
    seconds: float = 6.0,
    driver: str | Driver = "pybullet",
    robot: RobotSettings | None = None,
) -> RunReport:
    """Steer an arm to `goal` (x, y, z) [m], and leave it holding still.

    Args:
        goal: It must be one that the tool can be at. Only a simulated arm picks its own.
        driver: `pybullet` for a headless simulated arm, `module:Class`, or a driver itself.
        robot: Refuse a policy that was made for another arm than this.
    """
    controller = Controller(policy)
    arm, simulated = arm_of(controller.file, robot), driver == "pybullet"
    if goal is None and not simulated:
        raise PgArmError("Give this driver a goal, with --goal X Y Z.")
    with contextlib.closing(Draws(arm)) as draws:
        rng = np.random.default_rng(0)
        point = draws.draw(rng, 1)[1][0] if goal is None else checked_goal(goal)[0]
        if goal is not None:
            draws.require_reachable(point)

    with contextlib.ExitStack() as stack:
        if isinstance(driver, str):
            driver = PyBulletDriver(arm, controller.control_hz) if simulated else _made(driver)
            stack.callback(getattr(driver, "close", lambda: None))
        return run_loop(controller, driver, point, seconds)


def _made(name: str) -> Driver:
    if ":" not in name:
        raise PgArmError(f"There is no driver '{name}'. Use pybullet, or yours as module:Class.")
    try:
        driver: Driver = pkgutil.resolve_name(name)()
    except Exception as error:  # A user's driver can fail to start in any way.
        raise PgArmError(
            f"Cannot start the driver {name}: {type(error).__name__}: {error}"
        ) from error
    return driver
