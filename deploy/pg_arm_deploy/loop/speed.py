"""The speed that the user and the program ask for together."""

from dataclasses import dataclass

from pg_arm_deploy.loop.options import MIN_SPEED


@dataclass
class Speed:
    """Shares of the policy's full speed. Any thread may set them.

    Attributes:
        run: The user's, for the whole run.
        waypoint: The present move's share of that.
        actual: What the targets go at, or are speeding up to.
    """

    run: float = 1.0
    waypoint: float = 1.0
    actual: float = 0.0

    @property
    def wanted(self) -> float:
        return max(self.run * self.waypoint, MIN_SPEED)

    def slow_to(self, waypoint: float) -> bool:
        """Ask for no more than this share, and say whether the targets are down to it."""
        if waypoint < self.waypoint:
            self.waypoint = waypoint
        return waypoint > self.waypoint or waypoint == 1 or self.actual <= self.wanted
