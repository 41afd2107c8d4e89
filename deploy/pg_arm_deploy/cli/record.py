"""pg-arm-deploy record"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.cli.driver_flags import DriverFlags
from pg_arm_deploy.cli.flags import parse


@dataclass(frozen=True, kw_only=True)
class Record(DriverFlags):
    """Record the joints each time that you press Enter. Nothing is sent to the arm."""

    out: str = "poses.csv"
    """The table to begin, or to add to."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Record, arguments)
    from pg_arm_deploy import Controller, record_poses
    from pg_arm_deploy.loop.waypoint_file import parsed_waypoints

    controller, refused = Controller(flags.policy), 0
    with flags.opened(controller) as driver, record_poses(controller, driver, flags.out) as record:
        for line in _typed():
            try:
                given = [each.position for each in parsed_waypoints([f"{line}\n"], "your input")]
                print(f"Recorded {' '.join(f'{q:.4f}' for q in record(*given))}.")
            except PgArmError as error:  # A slip of the hand need not end the sitting.
                refused = 1
                print(f"not recorded: {error}", file=sys.stderr)
    return refused


def _typed() -> Iterator[str]:
    print("Touch a point with the tool. Type its x y z in metres, or nothing for the one fixed")
    print("point, and press Enter. Type q to end.", flush=True)
    for line in sys.stdin:
        if line.strip().lower() == "q":
            return
        yield line.strip()
