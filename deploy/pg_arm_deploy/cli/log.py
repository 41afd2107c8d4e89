"""pg-arm-deploy log"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import tyro

from pg_arm_deploy.cli.flags import parse


@dataclass(frozen=True, kw_only=True)
class Log:
    """Sum up a flight log."""

    file: tyro.conf.Positional[str]
    replay: str | None = None
    """Hand this policy the logged readings and goals again, and compare its commands."""


def main(program: str, arguments: Sequence[str]) -> int:
    return sum_up(parse(program, Log, arguments))


def sum_up(flags: Log) -> int:
    from pg_arm_deploy import Controller
    from pg_arm_deploy.loop.flight_log import read_flight_log, replay

    states = Counter[str]()
    for entry in read_flight_log(flags.file):
        if entry.get("dry_run"):
            print("This was a dry run: nothing was sent, and the states are predictions.")
        states.update([entry["state"]] if "state" in entry else [])
    counts = "".join(f", {count} {state}" for state, count in states.items())
    print(f"{states.total()} ticks in {entry.get('time', 0):.2f} s{counts}.")
    if "ending" in entry:
        print(f"{entry['ending'].capitalize()}: {entry['reason']}")
    else:
        print("The log has no ending: the run is still going, or was killed.")
    if flags.replay:
        # Engines round differently, so the one that made the log replays it.
        engine = next(read_flight_log(flags.file)).get("engine", "onnxruntime")
        difference = replay(flags.file, Controller(flags.replay, engine))
        print(f"Replayed: the commands differ from the logged ones by at most {difference:.2g}.")
    return 0
