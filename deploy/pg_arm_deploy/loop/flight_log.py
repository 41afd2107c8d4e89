"""A run's record: JSON, a line a tick, which is whole up to its last line after any crash."""

import json
import queue
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import require_format
from pg_arm_deploy.controller import Controller

FORMAT_VERSION = 1
MAX_WAITING = 10_000  # lines; five minutes at 30 Hz
MAX_LINE = 100_000  # bytes
CLOSING_PATIENCE = 2.0  # s
Entry = dict[str, Any]


class FlightLog:
    """Writes from a thread of its own, so a slow or full disk costs lines and never a tick.

    Attributes:
        problem: Why lines were lost, if any were.
    """

    def __init__(self, path: str | Path, controller: Controller) -> None:
        try:
            self._file = Path(path).expanduser().open("xb", buffering=0)
        except OSError as error:
            raise PgArmError(f"Cannot start the flight log {path}: {error.strerror}.") from None
        self.problem: str | None = None
        self._waiting = queue.SimpleQueue[Entry | None]()
        self._writer = threading.Thread(target=self._write, name="pg_arm log", daemon=True)
        self._writer.start()
        about = {name: controller.file.metadata[name] for name in ("joint_names", "control_hz")}
        self.add({"format_version": FORMAT_VERSION, "policy": controller.file.digest, **about})

    def add(self, entry: Entry) -> None:
        if self._waiting.qsize() < MAX_WAITING:
            self._waiting.put(entry)
        else:
            self.problem = "the disk fell behind"

    def close(self) -> None:
        self._waiting.put(None)
        self._writer.join(CLOSING_PATIENCE)
        if self._writer.is_alive():
            self.problem = "the disk fell behind"

    def _write(self) -> None:
        with self._file:
            while (entry := self._waiting.get()) is not None:
                line = json.dumps(entry, default=np.ndarray.tolist, separators=(",", ":"))
                try:
                    self._file.write(line.encode() + b"\n")
                except OSError as error:
                    self.problem = error.strerror
                    return


def read_flight_log(path: str | Path) -> Iterator[Entry]:
    """The heading, then each entry. A last line that a crash cut short is left out."""
    path = Path(path).expanduser()
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), b""), 1):
            try:
                entry = dict(json.loads(line))
            except (TypeError, ValueError, RecursionError):
                if not line.strip() or (
                    number > 1 and not line.endswith(b"\n") and not file.peek()
                ):
                    continue
                raise PgArmError(f"Line {number} of {path} is not a flight log's.") from None
            if number == 1:
                require_format(path, entry.get("format_version"), FORMAT_VERSION)
            yield entry
        if not file.tell():
            raise PgArmError(f"{path} is empty.")


def flown_ticks(path: str | Path, controller: Controller) -> Iterator[Entry]:
    """The entries of the ticks at which `controller`'s file steered."""
    entries = read_flight_log(path)
    if next(entries).get("policy") != controller.file.digest:
        raise PgArmError(f"{path} was flown with another policy than {controller.file.path}.")
    return (entry for entry in entries if "reading" in entry)


def replay(path: str | Path, controller: Controller) -> float:
    """Hand `controller` the logged readings and goals again.

    Returns:
        The most by which a command differs from the logged one [rad or m].
    """
    controller.reset()
    difference = 0.0
    for entry in flown_ticks(path, controller):
        goal = {name: entry[name] for name in controller.goal_shapes}
        command = controller.step(entry["reading"], **goal)
        difference = max(difference, float(np.abs(command - entry["command"]).max()))
    return difference
