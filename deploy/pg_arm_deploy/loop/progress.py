"""How far the arm has got with one move: on its way, there, waiting, or done."""

from typing import Literal

from pg_arm_deploy.loop.move import Move
from pg_arm_deploy.signals import Signals, within_tolerance

SETTLING_TICKS = 3  # within the tolerance, so that passing through does not count
LEAVING = 2.0  # tolerances; with less, a noisy reading would make the status flicker
HAND_LENGTH = 0.1  # m; what is left of a turn counts in a blend as its arc at this radius
Phase = Literal["moving", "blocked", "arriving", "waiting", "done"]


class Progress:
    """`arriving` lasts for the one tick at which the gripper is due.

    Args:
        is_last: The last move never blends, and is no longer done if the arm is pushed away.

    Attributes:
        wait_ends: When the wait is over, in seconds run; None until the arm has arrived.
    """

    def __init__(self, tolerance: float, is_last: bool) -> None:
        self._tolerance, self._is_last, self._ticks_near = tolerance, is_last, 0
        self.wait_ends: float | None = None

    def phase(self, move: Move, signals: Signals, seconds: float) -> Phase:
        """After a tick that gave these `signals`."""
        share = LEAVING if self._ticks_near >= SETTLING_TICKS else 1
        is_near = within_tolerance(signals.error, signals.angle, self._tolerance, share)[0]
        self._ticks_near = self._ticks_near + 1 if is_near else 0
        is_settled = self._ticks_near >= SETTLING_TICKS
        if self.wait_ends is None and is_settled:
            self.wait_ends = seconds + move.wait
            if move.gripper is not None:
                return "arriving"
        if self.wait_ends is not None and seconds < self.wait_ends:
            return "waiting"
        if is_settled:
            return "done"
        if not self._is_last:  # A grasp may have pulled the tool off a goal that it had reached.
            left = max(signals.error[0], HAND_LENGTH * signals.angle[0])
            if self.wait_ends is not None or left < move.blend:
                return "done"
        return "blocked" if signals.blocked[0] else "moving"
