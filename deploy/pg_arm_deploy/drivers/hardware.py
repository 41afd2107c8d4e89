"""What the drivers of real arms share."""

import contextlib
import time
from collections.abc import Iterator

import numpy as np

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.drivers.protocol import Reading

FIRST_RUN_SPEED = 0.25  # Slow enough to reach the emergency stop in time.
MAX_SILENCE = 0.1  # s; the loop takes no older reading either.


@contextlib.contextmanager
def needing(remedy: str) -> Iterator[None]:
    """Around the imports of a maker's library, so that its absence names the remedy."""
    try:
        yield
    except ImportError as error:
        raise PgArmError(f"{error}. {remedy}") from error


class Link:
    """The newest news of an arm, for any thread.

    A link that has once been lost stays lost. Targets run ahead of an arm that cannot hear them,
    so the first to get through again would make it jump.

    Attributes:
        reading: The last one heard. Its `fault` is the arm's own, if it reported one.
        source: Who is waited for, as the subject of a sentence.
    """

    def __init__(self, source: str) -> None:
        self.reading, self.source = Reading(np.empty(0), -np.inf), source
        self._is_watched = False
        self._loss: str | None = None

    def watch(self) -> None:
        """From now on silence loses the link. Until the arm is driven, it does no harm."""
        self._is_watched = True

    def hear(self, reading: Reading) -> None:
        self.loss()  # A silence counts even if nobody asked while it lasted.
        self.reading = reading._replace(fault=self.reading.fault or reading.fault)

    def lose(self, cause: str) -> None:
        self._loss = self._loss or cause

    def loss(self) -> str | None:
        """Why the arm can no longer be commanded, if it cannot."""
        if self._is_watched and time.monotonic() - self.reading.time > MAX_SILENCE:
            self.lose(f"{self.source} has been silent for {MAX_SILENCE} s. Check the connection.")
        return self._loss

    def read(self) -> Reading:
        return self.reading._replace(fault=self.reading.fault or self.loss())

    def require(self) -> None:
        """Before a command."""
        if cause := self.loss():
            raise PgArmError(self.reading.fault or cause)
