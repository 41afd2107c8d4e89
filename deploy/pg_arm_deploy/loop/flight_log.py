"""A run's record: JSON, a line a tick, which is whole up to its last line after any crash."""

import json
import queue
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import require_format
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.checked import CheckedDriver
from pg_arm_deploy.inputs import Goal
from pg_arm_deploy.loop.logged_scene import Entry as Entry
from pg_arm_deploy.loop.logged_scene import SceneReader, SceneWriter
from pg_arm_deploy.loop.speed import Speed

FORMAT_VERSION = 2
MAX_WAITING = 10_000  # lines; five minutes at 30 Hz
MAX_LINE = 5_000_000  # bytes; at the lowest speed, a tick holds 3,333 targets
CLOSING_TIMEOUT = 2.0  # s


class FlightLog:
    """Writes from a thread of its own, so a slow or full disk costs lines and never a tick.

    Args:
        arm: Each line takes the readings and the targets that it has gathered since the last.
        about: Further entries of the heading.

    Attributes:
        problem: Why lines were lost, if any were.
    """

    def __init__(
        self,
        path: str | Path,
        controller: Controller,
        arm: CheckedDriver,
        speed: Speed,
        about: Entry,
    ) -> None:
        self._path, self._arm, self._speed = Path(path).expanduser(), arm, speed
        try:
            self._file = self._path.open("xb", buffering=0)
        except OSError as error:
            raise PgArmError(f"Cannot start the flight log {path}: {error.strerror}.") from None
        self.problem: str | None = None
        self._waiting = queue.SimpleQueue[Entry | None]()
        self._writer = threading.Thread(target=self._write, name="pg_arm log", daemon=True)
        self._writer.start()
        policy = {name: controller.file.metadata[name] for name in ("joint_names", "control_hz")}
        heading = {"format_version": FORMAT_VERSION, "policy": controller.file.digest}
        self._waiting.put(heading | policy | {"engine": controller.engine} | about)

    def start_clock(self) -> None:
        self._began = time.monotonic()

    def add(self, seconds: float, entry: Entry) -> None:
        line = {"time": seconds, **entry, "speed": self._speed.wanted}
        for name, gathered in (("readings", self._arm.readings), ("sent", self._arm.sent)):
            taken = [gathered.popleft() for _ in range(len(gathered))]
            line[name] = [(round(when - self._began, 6), position) for when, position in taken]
        if self._waiting.qsize() < MAX_WAITING:
            self._waiting.put(line)
        else:
            self.problem = "the disk fell behind"

    def discard(self) -> None:
        """For a run that could not begin, so that its name is free for the next try."""
        self.close()
        self._path.unlink()

    def close(self) -> None:
        self._waiting.put(None)
        self._writer.join(CLOSING_TIMEOUT)
        if self._writer.is_alive():
            self.problem = "the disk fell behind"

    def _write(self) -> None:
        scene = SceneWriter()  # Here, past the queue, so that a lost line loses no change.
        with self._file:
            while (entry := self._waiting.get()) is not None:
                line = json.dumps(
                    scene.packed(entry), default=lambda v: v.tolist(), separators=(",", ":")
                )
                try:
                    self._file.write(line.encode() + b"\n")
                except OSError as error:
                    self.problem = error.strerror
                    return


def read_flight_log(path: str | Path) -> Iterator[Entry]:
    """The heading, then each entry. A last line that a crash cut short is left out.

    A log of version 1 is read as it is, without the keys that version 2 added. A tick that
    was steered in a scene has all of it, as `shapes`, `shape_names` and `carried`.
    """
    path, scene = Path(path).expanduser(), SceneReader()
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), b""), 1):
            try:
                entry = scene.unpacked(dict(json.loads(line)))
            except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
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


def steered_ticks(path: str | Path, controller: Controller) -> Iterator[Entry]:
    """The entries of the ticks at which `controller`'s file steered."""
    entries = read_flight_log(path)
    if next(entries).get("policy") != controller.file.digest:
        raise PgArmError(f"{path} was recorded with another policy than {controller.file.path}.")
    return (entry for entry in entries if "error_mm" in entry)


def inputs_of(entry: Entry) -> tuple[list[float], Goal]:
    """The joint position and the goal that the policy was given at a steered tick."""
    goal = Goal(**{name: entry[name] for name in Goal._fields if name in entry})
    return entry.get("assumed_position") or entry["reading"], goal


def replay(path: str | Path, controller: Controller) -> float:
    """Hand `controller` the logged readings and goals again.

    Returns:
        The most by which a command differs from the logged one [rad or m].
    """
    controller.reset()
    difference = 0.0
    for entry in steered_ticks(path, controller):
        if entry.get("reset"):
            controller.reset()
        position, goal = inputs_of(entry)
        command = controller.step(position, *goal)
        difference = max(difference, float(np.abs(command - entry["command"]).max()))
    return difference
