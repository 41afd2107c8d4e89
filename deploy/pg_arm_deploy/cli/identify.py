"""pg-arm-deploy identify"""

import contextlib
import dataclasses
import json
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from pg_arm_deploy.cli.driver_flags import DriverFlags
from pg_arm_deploy.cli.flags import parse


@dataclass(frozen=True, kw_only=True)
class Identify(DriverFlags):
    """Move each joint by 0.1 rad, guarded, and measure its servo and its encoder."""

    out: str = "servos.toml"
    """A new file for the settings, which `pg-arm train --init RUN --config FILE` takes."""
    json: bool = False
    """Print only JSON."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Identify, arguments)
    from pg_arm_deploy import Controller, identify

    controller = Controller(flags.policy)
    with contextlib.redirect_stdout(sys.stderr), flags.opened(controller) as driver:
        found = identify(controller, driver, flags.out)
    if flags.json:
        print(json.dumps(dataclasses.asdict(found)))
    else:
        print(f"{found.in_words()}\nWrote {flags.out}. To train for this arm:")
        print(f"  pg-arm train --init RUN --config {shlex.quote(flags.out)}")
    return 0
