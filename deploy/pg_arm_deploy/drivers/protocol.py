"""What the loop needs of an arm."""

import contextlib
import pkgutil
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError, described


class Reading(NamedTuple):
    """Joint positions [rad or m], and when they were measured, by `time.monotonic` [s]."""

    position: ArrayLike
    time: float


class Driver(Protocol):
    """Arrays are in the order of `joint_names`. Both calls should return well within a tick.

    Each is made from a thread of its own, and they overlap only when `read` is slow.
    Three more methods are called if they exist: `start(hz)` before the first `send`, with the
    rate of the sends; `halt()` when the loop cannot brake the arm itself; and `close()` on a
    driver that was made from its name.
    """

    @property
    def joint_names(self) -> Sequence[str]: ...

    def read(self) -> Reading:
        """The newest measurement."""

    def send(self, target: Array) -> None:
        """Move linearly to `target` by the time of the next send, then hold it."""


def call_if_present(driver: Driver, method: str, *arguments: float) -> None:
    if present := getattr(driver, method, None):
        present(*arguments)


@contextlib.contextmanager
def opened(driver: str | Driver) -> Iterator[Driver]:
    """`driver` itself, or one made from its name, `module:Class`, and closed afterwards."""
    if not isinstance(driver, str):
        yield driver
        return
    if ":" not in driver:
        raise PgArmError(f"There is no driver '{driver}'. Name yours as module:Class.")
    try:
        made: Driver = pkgutil.resolve_name(driver)()
    except Exception as error:  # A user's driver can fail to start in any way.
        raise PgArmError(f"Cannot start the driver {driver}: {described(error)}") from error
    try:
        yield made
    finally:
        call_if_present(made, "close")
