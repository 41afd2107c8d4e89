"""Driving an arm in real time with an exported file."""

import contextlib
from collections.abc import Mapping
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
from pg_arm_deploy.loop.goal_queue import GoalSource
from pg_arm_deploy.loop.report import RunReport
from pg_arm_deploy.loop.run_loop import run_loop
from pg_arm_envs.env.closed_loop import task_of
from pg_arm_envs.env.sampler import EpisodeSampler, inputs_at
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import SIMULATORS, Simulator
from pg_arm_envs.sim.driver import SimulatedDriver


def run(
    policy: str | Path | Controller,
    *goals: GoalSource,
    driver: str | Driver = "pybullet",
    driver_args: Mapping[str, Any] | None = None,
    robot: RobotSettings | None = None,
    **keywords: Any,
) -> RunReport:
    """Steer an arm to each of `goals` in turn, and leave it holding still.

    Args:
        goals: As for `Loop`. Only a simulated arm picks its own.
        driver: `pybullet` or `mujoco` for a headless simulated arm; `so101`, `ros2`, `franka` or
            `module:Class`; or a driver.
        driver_args: For the constructor of a driver that is given by name.
        robot: Refuse a policy that was made for another arm than this.
        keywords: Those of `run_loop`, such as `seconds` and `options`.
    """
    controller = policy if isinstance(policy, Controller) else Controller(policy)
    arm = arm_of(controller.file, robot)
    if driver not in SIMULATORS:
        with opened(driver, controller, driver_args) as real:
            return run_loop(controller, real, *goals, **keywords)

    if driver_args:
        raise PgArmError(f"The driver {driver} takes no arguments.")
    if not goals and keywords.get("stream") is None:
        if keywords.get("obstacles") is not None and len(keywords["obstacles"]):
            raise PgArmError("--obstacles needs a goal.")
        goals = (_drawn_goal(controller, arm),)
    with contextlib.closing(SimulatedDriver(arm, cast(Simulator, driver))) as simulated:
        return run_loop(controller, simulated, *goals, **keywords)


def _drawn_goal(controller: Controller, arm: Arm) -> GoalSource:
    task = task_of(controller, arm)
    with contextlib.closing(EpisodeSampler(arm, task, controller.max_obstacles)) as sampler:
        case = sampler.goals_from(np.random.default_rng(0), arm.home[None])
    return lambda seconds: Goal(**inputs_at(task, case, np.full(1, seconds)))
