"""The choices for a run."""

import math
from dataclasses import dataclass

from pg_arm_deploy.base.checks import require

MAX_SERVO_HZ = 1000
MIN_SPEED = 0.01


def require_valid_speed(speed: float) -> None:
    require(MIN_SPEED <= speed <= 1, "speed", speed, f"from {MIN_SPEED} to 1")


@dataclass(frozen=True, kw_only=True)
class LoopOptions:
    """How the loop drives an arm."""

    servo_hz: float | None = None
    """Send targets at this rate, up to 1,000 a second; by default the driver's, or one a tick."""
    speed: float | None = None
    """From 0.01 to 1: the same path, at this share of the speed. By default the driver's, or 1."""
    dry_run: bool = False
    """Read the arm and work the motion out, but send nothing."""
    log: str | None = None
    """Record each tick in this new file."""
    max_gap: float = 0.1
    """Stop if a joint is this far from its recent commands, or ignores 0.4 of this [rad]."""

    def __post_init__(self) -> None:
        if self.speed is not None:
            require_valid_speed(self.speed)
        require(0 < self.max_gap < math.inf, "max_gap", self.max_gap, "above 0")

    def start_speed(self, driver: object) -> float:
        return self.speed or getattr(driver, "default_speed", None) or 1.0

    def send_hz(self, control_hz: int, driver: object = None) -> float:
        wanted = max(getattr(driver, "servo_hz", None) or 0, control_hz)
        hz = wanted if self.servo_hz is None else self.servo_hz
        require(control_hz <= hz <= MAX_SERVO_HZ, "servo_hz", hz, f"from {control_hz} to 1000")
        return hz
