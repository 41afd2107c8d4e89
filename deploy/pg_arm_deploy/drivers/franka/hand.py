"""The Franka Hand. Its commands block until the fingers stop, so a thread makes them in turn."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import franky

from pg_arm_deploy.base.checks import require

FINGER_SPEED = 0.1  # m/s, its fastest
FORCES = (20.0, 70.0)  # N, the range of its continuous grasp


class Hand:
    """
    Args:
        force: With which it grasps [N].
        on_fault: Is told why a command failed.
    """

    def __init__(self, host: str, force: float, on_fault: Callable[[str], None]) -> None:
        require(FORCES[0] <= force <= FORCES[1], "grip_force", force, "from 20 to 70")
        self._gripper, self._force, self._on_fault = franky.Gripper(host), force, on_fault
        self._stroke = self._gripper.max_width
        self._commands = ThreadPoolExecutor(1, "pg_arm hand")

    def move(self, opening: float) -> None:
        """At 0 it grasps whatever is between the fingers. Any other opening exerts no force."""
        require(0 <= opening <= 1, "The gripper's opening", opening, "from 0 to 1")
        self._commands.submit(self._move, opening)

    def close(self) -> None:
        self._commands.shutdown()

    def _move(self, opening: float) -> None:
        try:
            if opening:
                self._gripper.move(opening * self._stroke, FINGER_SPEED)
            else:  # The part's width is not known, so any counts as a grasp.
                self._gripper.grasp(0, FINGER_SPEED, self._force, self._stroke, self._stroke)
        except Exception as error:  # franky's errors share no narrower base.
            self._on_fault(f"The hand failed: {error}")
