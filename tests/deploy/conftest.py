import time

import pytest

from pg_arm_deploy.drivers.reader import Reader


class Clock:
    """Every sleep runs a tenth over, as on a busy machine."""

    now = 100.0

    def sleep(self, seconds):
        self.now += 1.1 * seconds


@pytest.fixture
def clock(monkeypatch):
    """A clock that the test owns. Reading takes no time on it, however busy the machine."""
    clock, newest = Clock(), Reader.newest
    monkeypatch.setattr(time, "monotonic", lambda: clock.now)
    monkeypatch.setattr(time, "sleep", clock.sleep)
    monkeypatch.setattr(Reader, "newest", lambda reader, _: newest(reader, 10))
    return clock
