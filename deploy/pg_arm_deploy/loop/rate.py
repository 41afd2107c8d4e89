"""Waking on a fixed grid of deadlines."""

import math
import time

GRACE = 0.5  # of a period, by which a deadline may have passed and still be met


class Rate:
    """Deadlines are counted from the start, so lateness never adds up.

    Attributes:
        tick: The number of the deadline last woken for.
        missed: How many deadlines passed before the work ahead of them was done.
    """

    def __init__(self, hz: float) -> None:
        self._period, self._start = 1 / hz, time.monotonic()
        self.tick = self.missed = 0

    def wait(self) -> float:
        """Sleep until the next deadline; return how long after the one due it woke [s].

        Deadlines that have passed are skipped: catching up would send commands in a burst.
        """
        due = self.tick + 1
        self.tick = max(due, math.ceil(self.elapsed() / self._period - GRACE))
        self.missed += self.tick - due
        time.sleep(max(0.0, self.tick * self._period - self.elapsed()))
        return self.elapsed() - due * self._period

    def elapsed(self) -> float:
        return time.monotonic() - self._start


class SimulatedRate(Rate):
    """For a simulator whose time passes only with the sends: it never sleeps, and is never late."""

    def wait(self) -> float:
        self.tick += 1
        return 0.0

    def elapsed(self) -> float:
        return self.tick * self._period
