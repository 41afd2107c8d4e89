"""pg-arm export"""

from collections.abc import Sequence
from dataclasses import dataclass

import tyro

import pg_arm
from pg_arm_deploy.cli.flags import parse


@dataclass(frozen=True)
class Export:
    """Write the policy of a run's latest checkpoint as one ONNX file."""

    run: tyro.conf.Positional[str]
    """A run's folder."""
    out: str | None = None
    """The file to write; by default policy.onnx in that folder."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Export, arguments)
    print(f"Wrote {pg_arm.export(flags.run, flags.out)}.")
    return 0
