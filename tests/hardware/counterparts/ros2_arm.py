"""rclpy nodes that stand for ros2_control: two forward controllers and their joint states.

As on a real robot, the states list the joints in another order than the controller does, and the
gripper's come in messages of their own.
"""

import json
import time

import numpy as np
import rclpy
from console import open_console, settings
from geometry_msgs.msg import PoseStamped
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String

LAG = 0.03  # s
PERIOD = 0.01  # s
FINGER_OPEN, FINGER_CLOSED = 0.0, 0.8  # rad


class ForwardController:
    def __init__(self, name, joints, start, errors):
        self.node, self.joints, self.errors = rclpy.create_node(name), joints, errors
        self.position = self.target = np.array(start, float)
        self.is_jammed, self.time = False, time.monotonic()
        self.node.declare_parameter("joints", joints)
        self.node.create_subscription(Float64MultiArray, "~/commands", self.take, 1)
        self.states = self.node.create_publisher(JointState, "joint_states", 10)
        self.node.create_timer(PERIOD, self.advance)
        self.frozen_stamp = None

    def take(self, message):
        if len(message.data) == len(self.joints) and np.isfinite(message.data).all():
            self.target = np.array(message.data)
        else:
            self.errors.append(f"a bad command: {message.data}")

    def advance(self):
        seconds, self.time = time.monotonic() - self.time, time.monotonic()
        if not self.is_jammed:
            self.position = self.target + (self.position - self.target) * np.exp(-seconds / LAG)
        names, positions = zip(*sorted(zip(self.joints, self.position, strict=True)), strict=True)
        message = JointState(name=names, position=positions)
        message.header.stamp = self.frozen_stamp or self.node.get_clock().now().to_msg()
        self.states.publish(message)


class Robot:
    def __init__(self):
        self.errors, self.status = [], None
        # The controller's order is neither the URDF's nor the states'.
        joints, start = settings["joints"][::-1], settings["start"][::-1]
        self.arm = ForwardController("forward_position_controller", joints, start, self.errors)
        self.hand = ForwardController("gripper_controller", ["finger_joint"], [0.4], self.errors)
        self.user = rclpy.create_node("user")
        self.goals = self.user.create_publisher(PoseStamped, "pg_arm/goal", 1)
        self.user.create_subscription(String, "pg_arm/status", self.note, 1)

    def note(self, message):
        self.status = json.loads(message.data)

    def state(self):
        return {
            "position": self.arm.position[::-1].tolist(),
            "target": self.arm.target[::-1].tolist(),
            "gripper": (self.hand.position[0] - FINGER_CLOSED) / (FINGER_OPEN - FINGER_CLOSED),
            "status": self.status,
            "is_heard": self.goals.get_subscription_count() > 0,
            "errors": self.errors,
        }

    def send_goal(self, frame, xyz):
        message = PoseStamped()
        message.header.frame_id, pose = frame, message.pose
        pose.position.x, pose.position.y, pose.position.z = map(float, xyz)
        pose.orientation.x, pose.orientation.w = 1.0, 0.0
        self.goals.publish(message)

    def fault(self):
        """The hardware is gone, and its last state is published again and again."""
        self.arm.is_jammed, self.arm.frozen_stamp = True, self.user.get_clock().now().to_msg()

    def jam(self):
        self.arm.is_jammed = True


rclpy.init()
robot, executor = Robot(), SingleThreadedExecutor()
for node in (robot.arm.node, robot.hand.node, robot.user):
    executor.add_node(node)
open_console(robot)
executor.spin()
