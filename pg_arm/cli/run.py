"""pg-arm run"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pg_arm
import pg_arm_deploy
from pg_arm.cli.flags import ArmCheck
from pg_arm_deploy.cli import run
from pg_arm_deploy.cli.flags import parse


@dataclass(frozen=True, kw_only=True)
class Run(ArmCheck, run.Run):
    """Drive an arm to its goals in real time. On Ctrl-C or a fault, it brakes and holds."""

    driver: str = "pybullet"
    """pybullet or mujoco for a simulated arm, which can pick a goal; so101, ros2 or franka; or
    yours, as module:Class."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Run, arguments)
    controller = pg_arm_deploy.Controller(flags.policy)
    run_arm = partial(pg_arm.run, controller, driver=flags.driver, robot=flags.expected())
    return run.drive(flags, controller, run_arm)
