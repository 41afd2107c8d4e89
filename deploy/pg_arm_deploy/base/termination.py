"""Turning the signals that would end or suspend the process into exceptions."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

ALWAYS = ("SIGINT", "SIGTERM")
# These keep a handler that the program gave them, and stay ignored under nohup.
UNLESS_HANDLED = (
    "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU", "SIGBREAK",
)  # fmt: skip


class Terminated(SystemExit):
    """A signal other than Ctrl-C asked the process to end."""


class SignalTrap:
    """While `armed`, a signal raises in the main thread. That disarms it, so clean-up can finish.

    Args:
        notify: Told the name of each signal, armed or not.
    """

    def __init__(self, notify: Callable[[str], None] = lambda _: None) -> None:
        self._notify, self.armed = notify, False

    @contextlib.contextmanager
    def installed(self) -> Iterator["SignalTrap"]:
        before: dict[int, Any] = {}
        if threading.current_thread() is threading.main_thread():
            for number in signal.Signals:
                handler = signal.getsignal(number)
                is_free = handler == signal.SIG_DFL or isinstance(handler, SignalTrap)
                if number.name in ALWAYS or (number.name in UNLESS_HANDLED and is_free):
                    before[number] = signal.signal(number, self)
        try:
            yield self
        finally:
            for caught, handler in before.items():
                signal.signal(caught, handler)

    def __call__(self, number: int, _: object) -> None:
        self._notify(signal.Signals(number).name)
        if self.armed:
            self.armed = False
            raise KeyboardInterrupt if number == signal.SIGINT else Terminated(128 + number)
