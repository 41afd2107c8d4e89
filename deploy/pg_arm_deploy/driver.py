"""What the loop needs of an arm."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from numpy.typing import ArrayLike

from pg_arm_deploy.arrays import Array


class Reading(NamedTuple):
    """Joint positions [rad or m], and when they were measured, by `time.monotonic` [s]."""

    position: ArrayLike
    time: float


class Driver(Protocol):
    """Arrays are in the order of `joint_names`. Both calls should return well within a tick."""

    @property
    def joint_names(self) -> Sequence[str]: ...

    def read(self) -> Reading:
        """The newest measurement."""

    def send(self, target: Array) -> None:
        """Move linearly to `target` over the coming tick, then hold it."""
