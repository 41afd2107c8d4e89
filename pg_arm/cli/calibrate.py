"""pg-arm calibrate"""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass

import tyro

import pg_arm
from pg_arm_deploy.cli.flags import find_local_modules, parse


@dataclass(frozen=True)
class Calibrate:
    """Fit the joints' zeros and the tool offset to touched points, and write a corrected file."""

    policy: tyro.conf.Positional[str]
    """A run's folder or an .onnx file."""
    poses: tyro.conf.Positional[str]
    """A table from `pg-arm record`: a column for each joint, and x, y and z for known points."""
    out: str = "calibrated.onnx"
    """The file to write."""
    overwrite: bool = False
    """Replace that file if it exists."""
    task: str | None = None
    """The policy's task as module:Class, if it is your own."""
    json: bool = False
    """Print only JSON."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Calibrate, arguments)
    find_local_modules(flags.task)
    found = pg_arm.calibrate(**{name: v for name, v in vars(flags).items() if name != "json"})
    words = f"{found.in_words()}\nWrote {found.policy}."
    print(json.dumps(dataclasses.asdict(found)) if flags.json else words)
    return 0
