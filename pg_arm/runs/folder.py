"""A run's folder: choosing it, keeping others out of it, and the files in it."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from pg_arm.config import SCENE_NAME, as_table, flattened, load_settings, read_toml
from pg_arm.extensions import all_named_again, renamed, short_name, stored_name
from pg_arm.runs.format_1 import SIM_DEFAULTS
from pg_arm.runs.stored_scene import is_copy_of
from pg_arm.settings import TrainSettings
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import DRAFT_PREFIX
from pg_arm_deploy.policy_file import POLICY_NAME

RUNS = Path("runs")
LOCK_NAME = ".lock"
FREE_TO_CHANGE = ("workers", "out", "tensorboard")
LEFT_OPEN = ("steps", "tuning", "init", "scene")  # Where one is unset, a stored run's value holds.


@dataclass(frozen=True)
class RunFolder:
    path: Path

    settings = property(lambda self: self.path / "settings.toml")
    arm = property(lambda self: self.path / "arm.json")
    looks = property(lambda self: self.path / "looks.npz")
    scene = property(lambda self: self.path / SCENE_NAME)
    checkpoint = property(lambda self: self.path / "checkpoint.pt")
    metrics = property(lambda self: self.path / "metrics.csv")
    curve = property(lambda self: self.path / "learning_curve.png")
    policy = property(lambda self: self.path / POLICY_NAME)

    @classmethod
    def at(cls, path: str | Path) -> "RunFolder":
        return cls(Path(path).expanduser())

    def is_empty(self) -> bool:
        if not self.path.exists():
            return True
        return self.path.is_dir() and all(
            path.name.startswith((DRAFT_PREFIX, LOCK_NAME)) for path in self.path.iterdir()
        )

    def stored_settings(self) -> TrainSettings:
        """With the run's own copy of its scene in place of the original."""
        if not self.settings.is_file():
            raise PgArmError(f"{self.path} is not a run's folder: it has no {self.settings.name}.")
        settings = load_settings(self.settings)
        has_copy = settings.scene and self.scene.is_file()
        return dataclasses.replace(settings, scene=self.scene) if has_copy else settings

    def is_format_1(self) -> bool:
        return read_toml(self.settings).get("format_version") == 1

    def differences(self, asked: TrainSettings) -> list[str]:
        """In words, each setting that `asked` gives, and that this run has otherwise.

        A default does not count as given if the run has the default of its own day.
        """
        new, old = _comparable(asked), _comparable(self.stored_settings())
        ignored = {name for name in old.keys() - new if name.split(".")[0] in LEFT_OPEN}
        if asked.scene and "scene" in old and self.scene.is_file():
            original = read_toml(self.settings)["scene"]
            if is_copy_of(self.scene, asked.scene, original):
                ignored.add("scene")
        if self.is_format_1():
            today = _comparable(TrainSettings())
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
            lock = filelock.FileLock(self.path / LOCK_NAME).acquire(blocking=False)
        except filelock.Timeout:
            raise PgArmError(f"Another process is training in {self.path}.") from None
        except OSError as error:
            raise PgArmError(f"Cannot write {self.path}: {error.strerror}.") from None
        with lock:
            yield

    def remove_if_unused(self) -> None:
        with contextlib.suppress(OSError):  # It is not empty.
            os.removedirs(self.path)


def earlier_folders(settings: TrainSettings) -> list[RunFolder]:
    """The runs under runs/ that are named as this one would be, the latest first."""
    folders = (RunFolder(_numbered(settings, number)) for number in _numbers_taken(settings))
    return [folder for folder in folders if folder.settings.is_file()]


def new_folder(settings: TrainSettings) -> RunFolder:
    """The next under runs/. Creating it claims it, so runs that start together get one each."""
    number = max(_numbers_taken(settings), default=0)
    while True:
        path = _numbered(settings, number := number + 1)
        try:
            path.mkdir(parents=True)
            return RunFolder(path)
        except OSError as error:
            if not os.path.lexists(path):
                raise PgArmError(f"Cannot write {path}: {error.strerror}.") from None


def settled_settings(asked: TrainSettings, folder: RunFolder, resume: bool) -> TrainSettings:
    """The settings to run with: those of the run in `folder`, if there is one to resume."""
    if folder.is_empty():
        return asked
    if not resume:
        raise PgArmError(
            f"{folder.path} is in use. Choose another --out, or go on with its run by --resume."
        )
    stored = all_named_again(folder.stored_settings(), asked)
    if changed := folder.differences(asked):
        raise PgArmError(f"The run in {folder.path} has other settings: {'; '.join(changed)}.")
    if stored.init and not asked.init and not folder.checkpoint.exists():
        raise PgArmError(f"{folder.path} has no weights yet. Name its source again with --init.")
    own = {name: getattr(asked, name) for name in (*FREE_TO_CHANGE, "init")}
    return dataclasses.replace(stored, **own)


def _numbered(settings: TrainSettings, number: int | str) -> Path:
    subject = settings.env or Path(settings.robot).name.split(".")[0]
    return RUNS / (re.sub(r"[^\w-]+", "_", f"{subject}-{short_name(settings.algo)}") + f"-{number}")


def _numbers_taken(settings: TrainSettings) -> list[int]:
    stem = _numbered(settings, "").name
    suffixes = (path.name.removeprefix(stem) for path in RUNS.glob(f"{stem}*"))
    return sorted((int(suffix) for suffix in suffixes if suffix.isdecimal()), reverse=True)


def _comparable(settings: TrainSettings) -> dict[str, Any]:
    """By dotted name, with the user's classes reduced to their own names."""
    named = renamed(settings, lambda it: re.sub(".*:", ":", stored_name(it)))
    return flattened(as_table(named)) | {"env": settings.env and short_name(settings.env)}
