"""pg-arm log"""

from collections.abc import Sequence
from dataclasses import dataclass

import pg_arm
from pg_arm_deploy.cli import log
from pg_arm_deploy.cli.flags import parse


@dataclass(frozen=True, kw_only=True)
class Log(log.Log):
    """Sum up a flight log. `pg-arm play POLICY --log FILE` shows it."""

    plot: str | None = None
    """Draw it in this .png file."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Log, arguments)
    if flags.plot:
        pg_arm.plot_log(flags.file, flags.plot)
    return log.sum_up(flags)
