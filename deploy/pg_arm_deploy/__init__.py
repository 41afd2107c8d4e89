"""Running exported controllers, with NumPy and onnxruntime alone."""

from typing import TYPE_CHECKING

from pg_arm_deploy.base.errors import PgArmError as PgArmError
from pg_arm_deploy.base.lazy import lazy_names

if TYPE_CHECKING:
    from pg_arm_deploy.controller import Controller as Controller
    from pg_arm_deploy.drivers.conformance import check_driver as check_driver
    from pg_arm_deploy.drivers.protocol import Driver as Driver
    from pg_arm_deploy.drivers.protocol import JointLimits as JointLimits
    from pg_arm_deploy.drivers.protocol import Reading as Reading
    from pg_arm_deploy.inputs import Goal as Goal
    from pg_arm_deploy.loop.check_program import check_program as check_program
    from pg_arm_deploy.loop.flight_log import read_flight_log as read_flight_log
    from pg_arm_deploy.loop.loop import Loop as Loop
    from pg_arm_deploy.loop.options import LoopOptions as LoopOptions
    from pg_arm_deploy.loop.run_loop import run_loop as run_loop
    from pg_arm_deploy.loop.waypoint import Waypoint as Waypoint
    from pg_arm_deploy.loop.waypoint_file import read_waypoints as read_waypoints
    from pg_arm_deploy.measuring.identify import identify as identify
    from pg_arm_deploy.measuring.record import record_poses as record_poses
    from pg_arm_deploy.policy_file import PolicyFile as PolicyFile
    from pg_arm_deploy.scene import Scene as Scene
    from pg_arm_deploy.scene import Shape as Shape

_HOMES = {
    "check_driver": "pg_arm_deploy.drivers.conformance",
    "check_program": "pg_arm_deploy.loop.check_program",
    "Controller": "pg_arm_deploy.controller",
    "Driver": "pg_arm_deploy.drivers.protocol",
    "Goal": "pg_arm_deploy.inputs",
    "identify": "pg_arm_deploy.measuring.identify",
    "JointLimits": "pg_arm_deploy.drivers.protocol",
    "Loop": "pg_arm_deploy.loop.loop",
    "LoopOptions": "pg_arm_deploy.loop.options",
    "PolicyFile": "pg_arm_deploy.policy_file",
    "read_flight_log": "pg_arm_deploy.loop.flight_log",
    "read_waypoints": "pg_arm_deploy.loop.waypoint_file",
    "Reading": "pg_arm_deploy.drivers.protocol",
    "record_poses": "pg_arm_deploy.measuring.record",
    "run_loop": "pg_arm_deploy.loop.run_loop",
    "Scene": "pg_arm_deploy.scene",
    "Shape": "pg_arm_deploy.scene",
    "Waypoint": "pg_arm_deploy.loop.waypoint",
}
__all__ = ["PgArmError", *_HOMES]
__getattr__ = lazy_names(__name__, _HOMES)
