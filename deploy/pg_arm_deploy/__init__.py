"""Running exported controllers, with NumPy and onnxruntime alone."""

from typing import TYPE_CHECKING

from pg_arm_deploy.errors import PgArmError as PgArmError
from pg_arm_deploy.lazy import lazy_names

if TYPE_CHECKING:
    from pg_arm_deploy.controller import Controller as Controller
    from pg_arm_deploy.driver import Driver as Driver
    from pg_arm_deploy.driver import Reading as Reading
    from pg_arm_deploy.loop import run_loop as run_loop
    from pg_arm_deploy.policy_file import PolicyFile as PolicyFile

_HOMES = {
    "Controller": "pg_arm_deploy.controller",
    "Driver": "pg_arm_deploy.driver",
    "PolicyFile": "pg_arm_deploy.policy_file",
    "Reading": "pg_arm_deploy.driver",
    "run_loop": "pg_arm_deploy.loop",
}
__all__ = ["PgArmError", *_HOMES]
__getattr__ = lazy_names(__name__, _HOMES)
