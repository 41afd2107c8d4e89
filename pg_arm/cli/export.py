"""pg-arm export"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import tyro

import pg_arm
from pg_arm_deploy.cli.flags import find_local_modules, parse


@dataclass(frozen=True)
class Export:
    """Write the policy of a run's latest checkpoint as one ONNX file, or a policy as C."""

    run: tyro.conf.Positional[str]
    """A run's folder; for C, an .onnx file will do too."""
    format: Literal["onnx", "c"] = "onnx"
    """c turns the exported file into policy.h and policy.c."""
    out: str | None = None
    """The file to write; by default policy.onnx in that folder. For C, the folder to write."""
    overwrite: bool = False
    """Replace a file even if it holds something else."""
    task: str | None = None
    """The run's task as module:Class, if it is your own."""
    algo: str | None = None
    """Likewise, its method."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Export, arguments)
    for name in (flags.task, flags.algo):
        find_local_modules(name)
    print(f"Wrote {pg_arm.export(**vars(flags))}.")
    return 0
