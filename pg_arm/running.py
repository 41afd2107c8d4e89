"""Driving an arm in real time with an exported file."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np

from pg_arm.runs.stored_arm import arm_of
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.loading import opened
from pg_arm_deploy.drivers.protocol import Driver
from pg_arm_deploy.inputs import Goal
from pg_arm_deploy.loop.report import RunReport
from pg_arm_deploy.loop.run_loop import run_loop
from pg_arm_deploy.loop.waypoint import GoalSource
from pg_arm_envs.env.closed_loop import task_of
from pg_arm_envs.env.sampler import EpisodeSampler, inputs_at
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import SIMULATORS, Simulator
from pg_arm_envs.sim.driver import SimulatedDriver
from pg_arm_envs.tasks.protocol import TaskChoice


def run(
    policy: str | Path | Controller,
    *goals: GoalSource,
    driver: str | Driver = "pybullet",
    driver_args: Mapping[str, Any] | None = None,
    robot: RobotSettings | None = None,
    task: TaskChoice | None = None,
    **keywords: Any,
) -> RunReport:
    """Steer an arm to each of `goals` in turn, and leave it holding still.

    Args:
        goals: As for `Loop`. Only a simulated arm picks its own.
        driver: `pybullet` or `mujoco` for a headless simulated arm; `so101`, `ros2`, `franka` or
            `module:Class`; or a driver.
        driver_args: For the constructor of a driver that is given by name.
        robot: Refuse a policy that was made for another arm than this.
        task: The task's class or `module:Class`, if it is your own and is to pick the goal.
        keywords: Those of `run_loop`, such as `seconds` and `options`.
    """
    controller = policy if isinstance(policy, Controller) else Controller(policy)
    if driver in SIMULATORS and not goals and keywords.get("stream") is None:
        if keywords.get("obstacles") is not None and len(keywords["obstacles"]):
            raise PgArmError("--obstacles needs a goal.")
        if keywords.get("scene") is not None:
            raise PgArmError("--scene needs a goal.")
        goals = (_drawn_goal(controller, arm_of(controller.file, robot), task),)
    with opened_arm(driver, controller, driver_args, robot) as arm:
        return run_loop(controller, arm, *goals, **keywords)


@contextlib.contextmanager
def opened_arm(
    driver: str | Driver,
    controller: Controller,
    driver_args: Mapping[str, Any] | None = None,
    robot: RobotSettings | None = None,
) -> Iterator[Driver]:
    """As the runtime's `opened`, and with the simulators among the names."""
    arm = arm_of(controller.file, robot)
    if driver not in SIMULATORS:
        with opened(driver, controller, driver_args) as real:
            yield real
    elif driver_args:
        raise PgArmError(f"The driver {driver} takes no arguments.")
    else:
        with contextlib.closing(SimulatedDriver(arm, cast(Simulator, driver))) as simulated:
            yield simulated


def _drawn_goal(controller: Controller, arm: Arm, choice: TaskChoice | None) -> GoalSource:
    task = task_of(controller, arm, choice)
    with contextlib.closing(EpisodeSampler(arm, task, controller.max_obstacles)) as sampler:
        case = sampler.goals_from(np.random.default_rng(0), arm.home[None])
    # A scene file's goal was drawn among shapes, and is as good without them.
    return lambda seconds: Goal(**inputs_at(task, case, np.full(1, seconds)))._replace(
        shapes=None, carried=None
    )
