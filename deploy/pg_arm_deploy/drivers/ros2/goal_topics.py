"""Goals in, as poses, and the loop's status out."""

import json
import threading
from collections.abc import Iterator
from typing import Any

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.inputs import Goal
from pg_arm_deploy.loop.goal_checks import require_near
from pg_arm_deploy.loop.goal_queue import Status
from pg_arm_deploy.loop.tool_probe import ToolProbe

WAITING_PERIOD = 0.2  # s between statuses until the first goal


class GoalTopics:
    """A goal that is refused changes nothing, and the status says why until the next is taken.

    Args:
        frame: The name of the URDF's root frame. Goals in any other are refused.
    """

    def __init__(self, node: Any, controller: Controller, frame: str | None) -> None:
        self._node, self._controller, self._frame = node, controller, frame
        self._status = node.create_publisher(String, "~/status", 1)
        self._arrived = threading.Event()
        self._newest: Goal
        self._refusal: str | None = None

    def goals(self) -> Iterator[Goal]:
        if not self._frame:
            raise PgArmError(
                "Give the arm a goal. To take goals from the topic pg_arm/goal, name the URDF's "
                "root frame with --driver-args frame=NAME."
            )
        probe = ToolProbe(self._controller)
        self._reach, self._no_obstacles = probe.reach(), probe.origin.obstacles
        self._node.create_subscription(PoseStamped, "~/goal", self._on_pose, 1)
        while not self._arrived.wait(WAITING_PERIOD):
            self._publish({"state": "waiting", "reason": "It has had no goal yet."})
        while self._arrived.wait():
            self._arrived.clear()
            yield self._newest

    def report(self, status: Status) -> None:
        self._publish(status._asdict())

    def _publish(self, fields: dict[str, Any]) -> None:
        self._status.publish(String(data=json.dumps(fields | {"refused": self._refusal})))

    def _on_pose(self, message: PoseStamped) -> None:
        try:
            self._newest, self._refusal = self._goal_of(message), None
        except PgArmError as error:
            self._refusal = str(error)
            self._node.get_logger().warning(f"A goal was refused. {error}")
        else:
            self._arrived.set()

    def _goal_of(self, message: PoseStamped) -> Goal:
        if (frame := message.header.frame_id) != self._frame:
            raise PgArmError(f"The goal's frame is '{frame}'; it must be '{self._frame}'.")
        point, turn = message.pose.position, message.pose.orientation
        has_turn = "goal_orientation" in self._controller.goal_shapes
        quaternion = (turn.x, turn.y, turn.z, turn.w) if has_turn else None
        goal = Goal((point.x, point.y, point.z), quaternion)
        # The loop would refuse these too, but by ending the run.
        self._controller.checked(goal._replace(obstacles=self._no_obstacles))
        require_near(goal, self._reach)
        return goal
