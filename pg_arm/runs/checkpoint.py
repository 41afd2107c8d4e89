"""Checkpoints: tensors and plain values, which load without running any code."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pg_arm.learning.collector import Diverged
from pg_arm.learning.method import Learner
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import require_format, write_file

FORMAT_VERSION = 1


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
    """A checkpoint that has been read. `progress` is what was saved under that name."""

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
        self.progress = _converted(self._content["progress"], torch.Tensor, torch.Tensor.numpy)

    def restore(self, learner: Learner) -> None:
        """Set `learner` as it was."""
        try:
            for name, part in _stateful_parts(learner).items():
                part.load_state_dict(self._content["learner"][name])
        except (KeyError, RuntimeError, ValueError) as error:
            raise PgArmError(f"{self._path} does not match the settings beside it.") from error


def _stateful_parts(learner: Learner) -> dict[str, Any]:
    return {name: part for name, part in vars(learner).items() if hasattr(part, "state_dict")}


def _converted(value: Any, kind: type, convert: Any) -> Any:
    if isinstance(value, dict):
        return {name: _converted(item, kind, convert) for name, item in value.items()}
    return convert(value) if isinstance(value, kind) else value
