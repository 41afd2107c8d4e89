"""Refusing a policy that would exceed the limits which a driver states."""

import math

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.protocol import Driver, JointLimits

ROUNDING = 1e-6  # The policy's limits have been through float32.


def rate_limits(controller: Controller) -> Array:
    """The policy's limits of velocity, acceleration and jerk, (3, joints).

    One with no jerk limit can reverse its acceleration in a tick, a jerk of 2·a·control_hz.
    """
    limits, jerk = controller.limits, controller.jerk_limit
    jerk = 2 * limits.acceleration * controller.control_hz if jerk is None else jerk
    return np.array([limits.velocity, limits.acceleration, jerk])


def top_speed(controller: Controller, driver: Driver) -> tuple[float, str]:
    """The highest speed at which the policy keeps the driver's limits, and the limit that sets it.

    At the speed s, velocity scales by s, acceleration by s² and jerk by s³.

    Raises:
        PgArmError: If the policy's range of a joint is wider than the driver's.
    """
    limits = controller.limits
    rates = dict(zip(("velocity", "acceleration", "jerk"), rate_limits(controller), strict=True))
    stated: dict[str, JointLimits] = getattr(driver, "limits", None) or {}
    highest = (math.inf, "")
    for joint, name in enumerate(controller.joint_names):
        theirs = stated.get(name, JointLimits())
        lower = -math.inf if theirs.lower is None else theirs.lower
        upper = math.inf if theirs.upper is None else theirs.upper
        if limits.lower[joint] < lower - ROUNDING or limits.upper[joint] > upper + ROUNDING:
            raise PgArmError(
                f"The policy moves '{name}' from {limits.lower[joint]:.4f} to "
                f"{limits.upper[joint]:.4f}, and the arm allows {lower:.4f} to {upper:.4f}. "
                "Train it with the arm's limits."
            )
        for order, (rate, ours) in enumerate(rates.items(), 1):
            if (allowed := getattr(theirs, rate)) is not None:
                why = f"the {rate} of '{name}' to {allowed:g}, and the policy's is {ours[joint]:g}"
                highest = min(highest, (float(allowed / ours[joint]) ** (1 / order), why))
    return highest


def require_speed(speed: float, top: tuple[float, str]) -> None:
    if speed > top[0] + ROUNDING:
        raise PgArmError(
            f"The arm limits {top[1]}. Run at a speed of at most "
            f"{math.floor(100 * top[0]) / 100:g}, or train with the arm's limits."
        )
