"""The flags of a command that examines an arm."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import tyro

from pg_arm_deploy.cli.flags import find_local_modules, named_values

if TYPE_CHECKING:
    from pg_arm_deploy import Controller, Driver


@dataclass(frozen=True, kw_only=True)
class DriverFlags:
    policy: tyro.conf.Positional[str]
    """A run's folder or an .onnx file."""
    driver: str
    """so101, ros2, franka, or yours as module:Class."""
    driver_args: tuple[str, ...] = ()
    """The driver's arguments, each as name=value."""

    def opened(self, controller: "Controller") -> AbstractContextManager["Driver"]:
        from pg_arm_deploy.drivers.loading import opened

        find_local_modules(self.driver)
        return opened(self.driver, controller, named_values("--driver-args", self.driver_args))
