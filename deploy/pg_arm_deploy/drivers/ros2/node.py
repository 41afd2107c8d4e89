"""A ROS 2 node that spins in the background, and leaves the process's signals to the loop."""

import threading
import time
from collections.abc import Callable

import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Float64MultiArray

from pg_arm_deploy.base.errors import PgArmError

NODE_NAME = "pg_arm"
POLL_SECONDS = 0.02


class BackgroundNode:
    """It has a context of its own, so a program may use rclpy beside it.

    Args:
        timeout: How long to wait for each thing that discovery must find [s].
    """

    def __init__(self, namespace: str, timeout: float) -> None:
        self._context, self._timeout = rclpy.Context(), timeout
        # rclpy's own handlers would shut the node down at Ctrl-C, before the arm has braked.
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node(
            NODE_NAME, context=self._context, namespace=namespace, start_parameter_services=False
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._is_closing = False
        self._thread = threading.Thread(target=self._spin, name="pg_arm ros2", daemon=True)
        self._thread.start()

    def wait_for(self, is_met: Callable[[], object], problem: Callable[[], str]) -> None:
        deadline = time.monotonic() + self._timeout
        while not is_met():
            if time.monotonic() > deadline:
                raise PgArmError(f"After {self._timeout:g} s, {problem()}")
            time.sleep(POLL_SECONDS)

    def close(self) -> None:
        self._is_closing = True
        self._executor.wake()
        self._thread.join()
        self.node.destroy_node()
        self._context.try_shutdown()

    def _spin(self) -> None:
        while not self._is_closing:
            self._executor.spin_once(POLL_SECONDS)


class ForwardController:
    """A forward_command_controller of ros2_control, found by its name.

    Attributes:
        joints: The order of a command's numbers, which carry no names.
    """

    def __init__(self, ros: BackgroundNode, name: str) -> None:
        self.name = name
        client = ros.node.create_client(GetParameters, f"{name}/get_parameters")
        hint = "Check its name with `ros2 control list_controllers`, and ROS_DOMAIN_ID."
        ros.wait_for(client.service_is_ready, lambda: f"there is no controller '{name}'. {hint}")
        answer = client.call_async(GetParameters.Request(names=["joints"]))
        ros.wait_for(answer.done, lambda: f"the controller '{name}' has not named its joints.")
        values = answer.result().values
        self.joints = [joint for value in values for joint in value.string_array_value]
        if not self.joints:
            raise PgArmError(f"'{name}' has no parameter 'joints'. {hint}")
        # Only the newest command is kept: an old one that came late would move the arm back.
        self._commands = ros.node.create_publisher(Float64MultiArray, f"{name}/commands", 1)
        ros.wait_for(self.is_listening, lambda: f"nothing listens on '{name}/commands'. {hint}")

    def is_listening(self) -> bool:
        return self._commands.get_subscription_count() > 0

    def command(self, positions: list[float]) -> None:
        self._commands.publish(Float64MultiArray(data=positions))
