"""A run's folder: choosing it, keeping others out of it, and the files in it."""

import contextlib
import dataclasses
import fcntl
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pg_arm.config import as_table, load_settings, read_toml
from pg_arm.runs.format_1 import SIM_DEFAULTS
from pg_arm.settings import TrainSettings
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import DRAFT_PREFIX
from pg_arm_deploy.policy_file import POLICY_NAME

RUNS = Path("runs")
FREE_TO_CHANGE = ("workers", "out", "tensorboard")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    settings = property(lambda self: self.path / "settings.toml")
    arm = property(lambda self: self.path / "arm.json")
    looks = property(lambda self: self.path / "looks.npz")
    checkpoint = property(lambda self: self.path / "checkpoint.pt")
    metrics = property(lambda self: self.path / "metrics.csv")
    curve = property(lambda self: self.path / "learning_curve.png")
    policy = property(lambda self: self.path / POLICY_NAME)

    def is_empty(self) -> bool:
        if not self.path.exists():
            return True
        return self.path.is_dir() and all(
            path.name.startswith(DRAFT_PREFIX) for path in self.path.iterdir()
        )

    def stored_settings(self) -> TrainSettings:
        if not self.settings.is_file():
            raise PgArmError(f"{self.path} is not a run's folder: it has no {self.settings.name}.")
        return load_settings(self.settings)

    def is_format_1(self) -> bool:
        return read_toml(self.settings).get("format_version") == 1

    def differences(self, asked: TrainSettings) -> list[str]:
        """In words, each setting that `asked` gives, and that this run has otherwise.

        Unset steps and tuning are not given. Nor is a default, if the run has the one of its day.
        """
        new, old = flat_table(asked), flat_table(self.stored_settings())
        ignored = {name for name in old.keys() - new if name.split(".")[0] in ("steps", "tuning")}
        if self.is_format_1():
            today = flat_table(TrainSettings())
            for name, then in SIM_DEFAULTS.items():
                if (new.get(key := f"sim.{name}"), old.get(key)) == (today.get(key), then):
                    ignored.add(key)
        return [
            f"{name} is {old.get(name)}, not {new.get(name)}"
            for name in new | old
            if new.get(name) != old.get(name) and name not in {*ignored, *FREE_TO_CHANGE}
        ]

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Create the folder, and be the only process that trains in it."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDONLY)
        except OSError as error:
            raise PgArmError(f"Cannot write {self.path}: {error.strerror}.") from None
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise PgArmError(f"Another process is training in {self.path}.") from None
            yield
        finally:
            os.close(descriptor)


def choose_folder(
    settings: TrainSettings, resumable: Callable[[RunFolder], bool] | None = None
) -> RunFolder:
    """`settings.out`; else the last under runs/ that is `resumable`, or a new one there."""
    if settings.out:
        return RunFolder(Path(settings.out).expanduser())
    subject = settings.env or Path(settings.robot).name.split(".")[0]
    stem = re.sub(r"[^\w-]+", "_", f"{subject}-{settings.algo}")
    suffixes = (path.name.removeprefix(f"{stem}-") for path in RUNS.glob(f"{stem}-*"))
    numbers = sorted((int(suffix) for suffix in suffixes if suffix.isdecimal()), reverse=True)
    for number in numbers:
        folder = RunFolder(RUNS / f"{stem}-{number}")
        if resumable and folder.settings.is_file() and resumable(folder):
            return folder
    return RunFolder(RUNS / f"{stem}-{max(numbers, default=0) + 1}")


def flat_table(settings: TrainSettings) -> dict[str, Any]:
    """Each setting that is set, by its dotted name."""

    def entries(table: dict[str, Any], section: str) -> Iterator[tuple[str, Any]]:
        for name, value in table.items():
            if isinstance(value, dict):
                yield from entries(value, f"{section}{name}.")
            else:
                yield section + name, value

    return dict(entries(as_table(settings), ""))


def settled_settings(asked: TrainSettings, folder: RunFolder, resume: bool) -> TrainSettings:
    """The settings to run with: those of the run in `folder`, if there is one to resume."""
    if folder.is_empty():
        return asked
    if not resume:
        raise PgArmError(
            f"{folder.path} is in use. Choose another --out, or go on with its run by --resume."
        )
    stored = folder.stored_settings()
    if changed := folder.differences(asked):
        raise PgArmError(f"The run in {folder.path} has other settings: {'; '.join(changed)}.")
    return dataclasses.replace(stored, workers=asked.workers, tensorboard=asked.tensorboard)
