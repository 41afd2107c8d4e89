"""What the loop needs of an arm."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array


class Reading(NamedTuple):
    """One measurement of the arm.

    Attributes:
        position: Of each joint [rad or m].
        time: When it was measured, by `time.monotonic` [s].
        fault: What is wrong with the arm, if anything. It ends the run, and is given as the cause.
    """

    position: ArrayLike
    time: float
    fault: str | None = None


class JointLimits(NamedTuple):
    """What one joint allows, in radians or metres, and seconds. None states no limit."""

    lower: float | None = None
    upper: float | None = None
    velocity: float | None = None
    acceleration: float | None = None
    jerk: float | None = None


class Driver(Protocol):
    """Arrays are in the order of `joint_names`. Both calls should return well within a tick.

    Each is made from a thread of its own, and they overlap only when `read` is slow.
    A driver may also have any of these members:

    - `start(hz)` is called before the first `send`, with the rate of the sends.
    - `halt()` stops the arm where it is, when it does not follow or cannot be braked.
    - `close()` is called on a driver that was made from its name.
    - `gripper(opening)` returns at once; 0 is closed and 1 is open. Waypoints call it.
    - `report(status)` is handed the loop's `Status` at each policy tick.
    - `goals()` yields the `Goal`s that the arm's middleware delivers. Each replaces the last.
    - `limits` maps joint names to `JointLimits`. A policy that exceeds them is refused.
    - `default_speed` and `servo_hz` are used unless the user gives others.
    - `resolution` is the encoders' step [rad or m], one number or one for each joint.
    - `live_readings` is true if a reading with a new time can never be a frozen one.
    - `real_time` is false for a simulator that each send steps. The loop then never sleeps.
    - `show_scene(shapes, carried)` is handed what the arm must not touch at each tick, for a
      simulator: rows as in `shape_rows`, (count, 11) with the obstacles among them, and (11,).
    """

    @property
    def joint_names(self) -> Sequence[str]: ...

    def read(self) -> Reading:
        """The newest measurement."""

    def send(self, target: Array) -> None:
        """Move linearly to `target` by the time of the next send, then hold it."""


def has_gripper(driver: Driver) -> bool:
    return callable(getattr(driver, "gripper", None))


def call_if_present(driver: Driver, method: str, *arguments: object) -> None:
    if present := getattr(driver, method, None):
        present(*arguments)
