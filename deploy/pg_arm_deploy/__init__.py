"""Running exported controllers, with NumPy and onnxruntime alone."""

from typing import TYPE_CHECKING

from pg_arm_deploy.errors import PgArmError as PgArmError
from pg_arm_deploy.lazy import lazy_names

if TYPE_CHECKING:
    from pg_arm_deploy.conformance import check_driver as check_driver
    from pg_arm_deploy.controller import Controller as Controller
    from pg_arm_deploy.driver import Driver as Driver
    from pg_arm_deploy.driver import Reading as Reading
    from pg_arm_deploy.flight_log import read_flight_log as read_flight_log
    from pg_arm_deploy.goals import Goal as Goal
    from pg_arm_deploy.loop import Loop as Loop
    from pg_arm_deploy.loop import run_loop as run_loop
    from pg_arm_deploy.options import LoopOptions as LoopOptions
    from pg_arm_deploy.policy_file import PolicyFile as PolicyFile

_HOMES = {
    "check_driver": "pg_arm_deploy.conformance",
    "Controller": "pg_arm_deploy.controller",
    "Driver": "pg_arm_deploy.driver",
    "Goal": "pg_arm_deploy.goals",
    "Loop": "pg_arm_deploy.loop",
    "LoopOptions": "pg_arm_deploy.options",
    "PolicyFile": "pg_arm_deploy.policy_file",
    "read_flight_log": "pg_arm_deploy.flight_log",
    "Reading": "pg_arm_deploy.driver",
    "run_loop": "pg_arm_deploy.loop",
}
__all__ = ["PgArmError", *_HOMES]
__getattr__ = lazy_names(__name__, _HOMES)
