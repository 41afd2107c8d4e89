"""pg-arm-deploy check"""

from collections.abc import Sequence
from dataclasses import dataclass

import tyro

from pg_arm_deploy.cli.flags import find_local_modules, named_values, parse


@dataclass(frozen=True, kw_only=True)
class Check:
    """Check a driver's joint names, readings and timing against a policy."""

    policy: tyro.conf.Positional[str]
    """A run's folder or an .onnx file."""
    driver: str
    """so101, ros2, franka, or yours as module:Class."""
    driver_args: tuple[str, ...] = ()
    """The driver's arguments, each as name=value."""
    move: bool = False
    """Also move each joint a little and back, with no collision guard."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Check, arguments)
    from pg_arm_deploy import Controller, check_driver
    from pg_arm_deploy.drivers.loading import opened

    find_local_modules(flags.driver)
    controller = Controller(flags.policy)
    with opened(
        flags.driver, controller, named_values("--driver-args", flags.driver_args)
    ) as driver:
        findings = check_driver(controller, driver, flags.move)
    for check, passed, detail in findings:
        print(f"{'ok    ' if passed else 'FAILED'} {check}: {detail}")
    if findings[-1].passed and not flags.move:
        print("Nothing was sent. --move checks the joints' order, units and delay too.")
    return int(not findings[-1].passed)
