"""pg-arm run"""

import contextlib
import dataclasses
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import tyro

import pg_arm
from pg_arm.cli.eval import percentiles_in_words
from pg_arm.cli.flags import ArmCheck, find_local_modules, parse
from pg_arm.cli.main import INTERRUPTED

STATUS = {"finished": 0, "fault": 1, "interrupted": INTERRUPTED}


@dataclass(frozen=True, kw_only=True)
class Run(ArmCheck):
    """Drive an arm to a goal in real time. On Ctrl-C or a fault, it brakes and holds."""

    policy: tyro.conf.Positional[str]
    """A run's folder or an .onnx file."""
    driver: str = "pybullet"
    """pybullet for a headless simulated arm, or your own as module:Class."""
    goal: tuple[float, float, float] | None = None
    """X Y Z in the URDF's root frame [m]. The simulated arm picks one if none is given."""
    seconds: float = 6.0
    json: bool = False
    """Print only JSON."""


def main(arguments: Sequence[str]) -> int:
    flags = parse("run", Run, arguments)
    find_local_modules(flags.driver)
    with contextlib.redirect_stdout(sys.stderr):  # What a driver prints is not the report.
        report = pg_arm.run(flags.policy, flags.goal, flags.seconds, flags.driver, flags.expected())
    if flags.json:
        print(json.dumps(dataclasses.asdict(report)))
    else:
        error = "unknown" if report.final_error_mm is None else f"{report.final_error_mm:.3f} mm"
        print(
            f"{report.ending.capitalize()} after {report.ticks} ticks, {report.seconds:.2f} s; "
            f"the arm {'is holding still' if report.at_rest else 'could not be braked'}.\n"
            f"  final error       {error}\n"
            f"  latency [ms]      {percentiles_in_words(report.latency_ms)}\n"
            f"  missed deadlines  {report.missed_deadlines}"
        )
    if report.cause:
        print(f"error: {report.cause}", file=sys.stderr)
    return STATUS[report.ending]
