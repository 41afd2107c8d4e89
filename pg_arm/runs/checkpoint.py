"""Checkpoints: tensors and plain values, which load without running any code."""

import contextlib
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pg_arm.learning.collector import Diverged
from pg_arm.learning.method import Learner
from pg_arm.learning.replay import ReplayBuffer
from pg_arm.runs.folder import RunFolder
from pg_arm.runs.format_1 import migrate_checkpoint
from pg_arm.runs.remapping import Remapping
from pg_arm.vec_env.protocol import Spaces
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import require_format, write_file

FORMAT_VERSION = 2


def save_checkpoint(path: Path, learner: Learner, progress: dict[str, Any]) -> None:
    """Replace the checkpoint with `learner` and `progress`, which may hold NumPy arrays."""
    parts = _stateful_parts(learner)
    for name, part in parts.items():
        if isinstance(part, torch.nn.Module) and not all(
            p.isfinite().all() for p in part.parameters()
        ):
            raise Diverged(f"the weights of the {name} are NaN or infinite")
    content = {
        "format_version": FORMAT_VERSION,
        "learner": {name: part.state_dict() for name, part in parts.items()},
        "progress": _converted(progress, np.ndarray, torch.tensor),
    }
    buffer = io.BytesIO()
    torch.save(content, buffer)
    write_file(path, buffer.getbuffer())


class Checkpoint:
    """A checkpoint that has been read, in today's format.

    Attributes:
        progress: What was saved under that name.
        spaces: Those that it was trained on, which may lack parts that an observation now has.
    """

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise PgArmError(f"{path} is missing.")
        self._path = path
        try:
            with zipfile.ZipFile(path) as archive:
                if archive.testzip():  # torch itself reads past a wrong checksum.
                    raise zipfile.BadZipFile
            self._content = dict(torch.load(path, weights_only=True))
        except Exception as error:  # A damaged archive fails in many ways.
            raise PgArmError(f"{path} is truncated, damaged or not a checkpoint.") from error
        require_format(path, self._content.get("format_version"), FORMAT_VERSION)
        if self._content["format_version"] == 1:
            settings = RunFolder(path.parent).stored_settings()
            with self._matching():
                migrate_checkpoint(self._content, settings)
        self.progress = _converted(self._content["progress"], torch.Tensor, torch.Tensor.numpy)
        self.spaces = Spaces(**self.progress["spaces"])

    def restore(self, learner: Learner, spaces: Spaces) -> None:
        """Set `learner`, which was made for `spaces`, to act and to learn as it did."""
        remapping, parts = Remapping(self.spaces, spaces), _stateful_parts(learner)
        if remapping.lost:
            raise PgArmError(
                f"{self._path} was trained on parts of the observation that its settings no "
                f"longer give: {', '.join(remapping.lost)}."
            )
        self._load(remapping, parts)

    def warm_start(self, learner: Learner, spaces: Spaces) -> None:
        """`restore` for a new run. It may lack parts, and it starts with an empty replay buffer."""
        if not spaces.parts and spaces != self.spaces:
            raise PgArmError(f"{self._path} was trained on other observations or actions.")
        parts = _stateful_parts(learner)
        kept = {name: part for name, part in parts.items() if not isinstance(part, ReplayBuffer)}
        self._load(Remapping(self.spaces, spaces), kept)

    def collector(self, rank: int, spaces: Spaces) -> dict[str, Any]:
        """That rank's snapshot, for a collector on `spaces`. Episodes fit only their own layout."""
        snapshot = dict(self.progress["ranks"][str(rank)]["collector"])
        remapping = Remapping(self.spaces, spaces)
        snapshot["observation_stats"] = remapping.statistics(snapshot["observation_stats"])
        if list(spaces.parts.items()) != list(self.spaces.parts.items()):
            snapshot["episodes"] = None
        return snapshot

    def _load(self, remapping: Remapping, parts: dict[str, Any]) -> None:
        with self._matching():
            for name, state in remapping.states(self._content["learner"], parts).items():
                parts[name].load_state_dict(state)

    @contextlib.contextmanager
    def _matching(self) -> Iterator[None]:
        try:
            yield
        except (KeyError, RuntimeError, ValueError) as error:
            raise PgArmError(f"{self._path} does not match the settings beside it.") from error


def _stateful_parts(learner: Learner) -> dict[str, Any]:
    return {name: part for name, part in vars(learner).items() if hasattr(part, "state_dict")}


def _converted(value: Any, kind: type, convert: Any) -> Any:
    if isinstance(value, dict):
        return {name: _converted(item, kind, convert) for name, item in value.items()}
    return convert(value) if isinstance(value, kind) else value
