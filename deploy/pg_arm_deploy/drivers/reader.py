"""Readings from a thread of their own, so that a driver which hangs cannot hold up the braking."""

import threading
from queue import SimpleQueue

from pg_arm_deploy.drivers.protocol import Driver, Reading


class Reader:
    def __init__(self, driver: Driver) -> None:
        self._driver, self._requests = driver, SimpleQueue[bool]()
        self._idle = threading.Event()
        self._idle.set()
        self._reading: Reading | None = None
        self._error: BaseException | None = None
        threading.Thread(target=self._serve, name="pg_arm reader", daemon=True).start()

    def newest(self, timeout: float) -> Reading | None:
        """A new reading if it comes within `timeout` [s], and else the last one, if any."""
        if self._idle.is_set() and not self._error:
            self._idle.clear()
            self._requests.put(True)
        self._idle.wait(timeout)
        if self._error:
            raise self._error
        return self._reading

    def close(self) -> None:
        self._requests.put(False)

    def _serve(self) -> None:
        while self._requests.get():
            try:
                self._reading = self._driver.read()
            except BaseException as error:  # Raised again in the loop's thread.
                self._error = error
            self._idle.set()
