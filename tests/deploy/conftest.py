import time
from concurrent.futures import ThreadPoolExecutor, wait
from time import sleep as real_sleep

import pytest

from drivers import RELEASED
from pg_arm_deploy import Controller
from pg_arm_deploy.drivers.reader import Reader
from pg_arm_deploy.loop import sender


class Clock:
    """Every sleep runs a tenth over, as on a busy machine."""

    now = 100.0

    def sleep(self, seconds):
        self.now += 1.1 * seconds
        real_sleep(0)  # The run's other threads get their turn.


class Prompt(ThreadPoolExecutor):
    def submit(self, work):
        wait([future := super().submit(work)])
        return future


@pytest.fixture
def clock(monkeypatch):
    """A clock that the test owns. Work takes no time on it, however busy the machine."""
    clock, newest = Clock(), Reader.newest
    monkeypatch.setattr(time, "monotonic", lambda: clock.now)
    monkeypatch.setattr(time, "sleep", clock.sleep)
    monkeypatch.setattr(Reader, "newest", lambda reader, _: newest(reader, 10))
    monkeypatch.setattr(sender, "ThreadPoolExecutor", Prompt)
    return clock


@pytest.fixture
def controller(trained):
    return Controller(trained.policy)


@pytest.fixture
def released():
    """A desk arm's policy, as version 0.1.0 exported it."""
    return Controller(RELEASED / "finished")
