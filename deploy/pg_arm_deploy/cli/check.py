"""pg-arm-deploy check"""

from collections.abc import Sequence
from dataclasses import dataclass

from pg_arm_deploy.cli.driver_flags import DriverFlags
from pg_arm_deploy.cli.flags import parse


@dataclass(frozen=True, kw_only=True)
class Check(DriverFlags):
    """Check a driver's joint names, readings and timing against a policy."""

    move: bool = False
    """Also move each joint a little and back, within the policy's guard and limits."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Check, arguments)
    from pg_arm_deploy import Controller, check_driver

    controller = Controller(flags.policy)
    with flags.opened(controller) as driver:
        findings = check_driver(controller, driver, flags.move)
    for check, passed, detail in findings:
        print(f"{'ok    ' if passed else 'FAILED'} {check}: {detail}")
    if findings[-1].passed and not flags.move:
        print("Nothing was sent. --move checks the joints' order, units and delay too.")
    return int(not findings[-1].passed)
