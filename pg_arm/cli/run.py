"""pg-arm run"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pg_arm
import pg_arm_deploy
from pg_arm.cli.flags import ArmCheck
from pg_arm_deploy.cli import run
from pg_arm_deploy.cli.flags import find_local_modules, parse


@dataclass(frozen=True, kw_only=True)
class Run(ArmCheck, run.Run):
    """Drive an arm to its goals in real time. On Ctrl-C or a fault, it brakes and holds."""

    driver: str = "pybullet"
    """pybullet or mujoco for a simulated arm, which can pick a goal; so101, ros2 or franka; or
    yours, as module:Class."""
    task: str | None = None
    """The policy's task as module:Class, if it is your own and a simulated arm picks the goal."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Run, arguments)
    controller = pg_arm_deploy.Controller(flags.policy, flags.engine)
    if flags.check:
        from pg_arm.running import opened_arm

        return run.check(flags, controller, partial(opened_arm, robot=flags.expected()))
    find_local_modules(flags.task)
    run_arm = partial(pg_arm.run, controller, robot=flags.expected(), task=flags.task)
    return run.drive(flags, controller, run_arm)
