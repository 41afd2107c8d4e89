"""Making a driver from its name and its arguments."""

import contextlib
import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args, get_origin

import msgspec

from pg_arm_deploy.base.errors import PgArmError, described
from pg_arm_deploy.base.plugins import load_named
from pg_arm_deploy.base.termination import SignalTrap
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.protocol import Driver, call_if_present

BUILT_IN = {
    "so101": "pg_arm_deploy.drivers.so101:So101",
    "ros2": "pg_arm_deploy.drivers.ros2:Ros2",
    "franka": "pg_arm_deploy.drivers.franka:Franka",
}


@contextlib.contextmanager
def opened(
    driver: str | Driver, controller: Controller, driver_args: Mapping[str, Any] | None = None
) -> Iterator[Driver]:
    """`driver` itself, or one made from its name and closed afterwards, even after a signal.

    Args:
        controller: Handed to a constructor that has a parameter of this name.
        driver_args: The constructor's other arguments. Text is converted to the annotated type.
    """
    if not isinstance(driver, str):
        if driver_args:
            raise PgArmError("driver_args are for a driver's name; this driver is already made.")
        yield driver
        return
    if ":" not in driver and driver not in BUILT_IN:
        raise PgArmError(
            f"There is no driver '{driver}'. Choose one of {', '.join(BUILT_IN)}, "
            "or name yours as module:Class."
        )
    make = load_named(BUILT_IN.get(driver, driver), "driver")
    try:
        made: Driver = make(**_keywords(make, controller, driver_args or {}))
    except Exception as error:  # A user's driver can fail to start in any way.
        raise PgArmError(f"Cannot start the driver {driver}: {described(error)}") from error
    with SignalTrap().installed() as trap:
        try:
            trap.armed = True
            yield made
        finally:
            trap.armed = False
            call_if_present(made, "close")


def _keywords(make: Any, controller: Controller, given: Mapping[str, Any]) -> dict[str, Any]:
    parameters = dict(inspect.signature(make).parameters)
    keywords: dict[str, Any] = (
        {"controller": controller} if parameters.pop("controller", None) else {}
    )
    named = {n: p for n, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    for name, value in given.items():
        if name not in named:
            valid = f"Its arguments are {', '.join(named)}." if named else "It takes none."
            raise PgArmError(f"It has no argument '{name}'. {valid}")
        keywords[name] = _converted(value, named[name], make) if isinstance(value, str) else value
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in keywords:
            raise PgArmError(f"It needs --driver-args {name}=VALUE.")
    return keywords


def _converted(text: str, parameter: inspect.Parameter, make: Any) -> Any:
    """The items of a list or a tuple are parted by commas. With no annotation, it stays text."""
    kind = parameter.annotation
    if isinstance(kind, str):  # One at a time, as another may name a type that is not imported.
        kind = eval(kind, vars(inspect.getmodule(make)))
    choices = (kind, *get_args(kind))
    is_list = any((get_origin(each) or each) in (list, tuple, Sequence) for each in choices)
    if kind is parameter.empty or (str in choices and not is_list):
        return text
    try:
        value = text.split(",") if is_list else text
        return msgspec.convert(value, kind, strict=False, dec_hook=lambda type_, raw: type_(raw))
    except msgspec.ValidationError as error:
        raise PgArmError(f"{parameter.name}={text} is not valid: {error}.") from None
