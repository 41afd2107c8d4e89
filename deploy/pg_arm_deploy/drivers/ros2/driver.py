"""The ROS 2 driver: joint states in, and a forward position controller out."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.hardware import FIRST_RUN_SPEED, Link
from pg_arm_deploy.drivers.protocol import Reading
from pg_arm_deploy.drivers.ros2.goal_topics import GoalTopics
from pg_arm_deploy.drivers.ros2.node import BackgroundNode, ForwardController
from pg_arm_deploy.inputs import Goal
from pg_arm_deploy.loop.goal_queue import Status

# The controller passes each command on as a step, so the steps must be small.
SERVO_HZ = 200
# Best effort hears any publisher. The depth leaves room for others on the topic, such as a gripper.
STATE_QOS = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)


class Ros2:
    """
    Args:
        position_controller: The name of the arm's forward position controller.
        joint_states: The topic of the readings.
        namespace: Put before these names, and before the node's own.
        frame: The name of the URDF's root frame, in which goals may come on pg_arm/goal.
        gripper_controller: The name of a forward position controller for the gripper.
        gripper_range: Its joints' position when closed and when open [rad or m].
        timeout: How long to wait for each of them to be found [s].
    """

    default_speed, servo_hz = FIRST_RUN_SPEED, SERVO_HZ

    def __init__(
        self,
        controller: Controller,
        position_controller: str = "forward_position_controller",
        joint_states: str = "joint_states",
        namespace: str = "",
        frame: str | None = None,
        gripper_controller: str | None = None,
        gripper_range: tuple[float, float] | None = None,
        timeout: float = 10.0,
    ) -> None:
        require(0 < timeout < math.inf, "timeout", timeout, "above 0")
        if (gripper_controller is None) != (gripper_range is None):
            raise PgArmError("Give both gripper_controller and gripper_range=CLOSED,OPEN.")
        self._ros = BackgroundNode(namespace, timeout)
        try:
            self._arm = ForwardController(self._ros, position_controller)
            self.joint_names = self._arm.joints
            self._listen(joint_states)
            if gripper_controller and gripper_range:
                self._hand = ForwardController(self._ros, gripper_controller)
                self._gripper_range, self.gripper = gripper_range, self._move_gripper
            self._topics = GoalTopics(self._ros.node, controller, frame)
        except BaseException:
            self._ros.close()
            raise

    def start(self, hz: float) -> None:
        self._link.watch()

    def read(self) -> Reading:
        if not self._arm.is_listening():
            self._link.lose(f"The controller '{self._arm.name}' no longer takes commands.")
        return self._link.read()

    def send(self, target: Array) -> None:
        self._link.require()
        self._arm.command(target.tolist())

    def halt(self) -> None:
        """The controller would go on pulling towards the last target, for ever."""
        position = np.asarray(self._link.reading.position)
        if not self._link.loss() and np.isfinite(position).all():
            self._arm.command(position.tolist())

    def goals(self) -> Iterator[Goal]:
        return self._topics.goals()

    def report(self, status: Status) -> None:
        self._topics.report(status)

    def close(self) -> None:
        self._ros.close()

    def _move_gripper(self, opening: float) -> None:
        require(0 <= opening <= 1, "The gripper's opening", opening, "from 0 to 1")
        position = float(np.interp(opening, (0, 1), self._gripper_range))
        self._hand.command([position] * len(self._hand.joints))

    def _listen(self, topic: str) -> None:
        def missing() -> list[str]:
            return [name for name in self.joint_names if name not in self._heard]

        self._link = Link(f"The topic '{topic}'")
        self._heard: dict[str, tuple[float, float]] = {}  # by joint: position and time of arrival
        self._stamps: dict[str, Any] = {}
        self._ros.node.create_subscription(JointState, topic, self._on_joint_state, STATE_QOS)
        self._ros.wait_for(
            lambda: math.isfinite(self._link.reading.time),
            lambda: f"'{topic}' has given no position of {', '.join(missing())}.",
        )

    def _on_joint_state(self, message: JointState) -> None:
        """Stamps come from another clock, so they only tell a new measurement from a repeat."""
        now, stamp = time.monotonic(), (message.header.stamp.sec, message.header.stamp.nanosec)
        for name, position in zip(message.name, message.position, strict=False):
            if stamp != self._stamps.get(name) or not any(stamp):
                self._stamps[name], self._heard[name] = stamp, (position, now)
        if all(name in self._heard for name in self.joint_names):
            positions, times = zip(*(self._heard[name] for name in self.joint_names), strict=True)
            self._link.hear(Reading(np.array(positions), min(times)))
