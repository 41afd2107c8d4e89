"""The limits that a controller keeps to: the description's, the cell's and the motors'."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pg_arm_assets.cell import Cell
from pg_arm_assets.description import Description
from pg_arm_assets.errors import DescriptionError
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.limiter import Limits
from pg_arm_envs.build.dynamics import Loads

MAX_ACCELERATION = 15.0  # rad/s²
MAX_SPEED = 3.2  # rad/s: about half a turn a second
ASSUMED_SPEED = 1.5  # rad/s
ASSUMED_ACCELERATION = 7.5  # rad/s², for which missing efforts are sized
EFFORT_RESERVE = 1.5
MIN_EFFORT = 5.0
SPARE_SHARE = 0.07  # of the arm's moving mass


def overridden(
    description: Description, values: Any, setting: str, by_joint: Mapping[str, Any]
) -> Array:
    """`values`, one row a joint, with those that a setting names replaced."""
    names, values = description.joint_names, np.array(values, float)
    for name, value in by_joint.items():
        if name not in names:
            raise DescriptionError(f"{setting} names '{name}'. The joints are: {', '.join(names)}.")
        values[names.index(name)] = value
    return np.asarray(values)


def position_range(description: Description, cell: Cell) -> tuple[Array, Array]:
    stated = [(joint.lower, joint.upper) for joint in description.joints]
    chosen = overridden(description, stated, "joint_limits", cell.joint_limits)
    for joint, (lower, upper) in zip(description.joints, chosen, strict=True):
        if not joint.lower <= lower < upper <= joint.upper:
            raise DescriptionError(
                f"joint_limits of '{joint.name}' are {lower:g} to {upper:g}; they must rise, "
                f"within the description's {joint.lower:g} to {joint.upper:g}."
            )
    return chosen[:, 0], chosen[:, 1]


def motion_limits(
    description: Description, cell: Cell, loads: Loads, units: Array, notes: list[str]
) -> tuple[Limits, float]:
    """Complete limits, and the spare payload that they allow for [kg].

    `units` are those of `joint_units`. Assumptions are added to `notes`.
    """
    names = np.array(description.joint_names)

    def completed(setting: str, stated: Array, cap: Array, assumed: Array, how: str) -> Array:
        given = overridden(description, 0 * stated, setting, getattr(cell, setting))
        for index in np.flatnonzero((given > stated) & (stated > 0)):
            raise DescriptionError(
                f"{setting} of '{names[index]}' is above the description's {stated[index]:g}."
            )
        for joints, what in (
            (names[(stated == 0) & (given == 0)], f"are missing, so they are {how}"),
            (
                names[(stated > cap) & (given == 0)],
                "are cut to about half a turn a second",
            ),
        ):
            if len(joints):
                kind = setting.split("_")[0]
                listed = ", ".join(joints)
                notes.append(f"The {kind} limits of {listed} {what}. Set cell.{setting}.")
        return np.where(given > 0, given, np.where(stated > 0, np.minimum(stated, cap), assumed))

    speeds, efforts = np.array([(joint.velocity, joint.effort) for joint in description.joints]).T
    slow = "set to about a quarter turn a second"
    velocity = completed("speed_limits", speeds, MAX_SPEED * units, ASSUMED_SPEED * units, slow)
    needed = np.maximum(EFFORT_RESERVE * loads.effort_for(ASSUMED_ACCELERATION * units), MIN_EFFORT)
    effort = completed("effort_limits", efforts, np.inf * units, needed, "sized to the arm's mass")

    if isinstance(spare := cell.spare_payload, str):
        moving = sum(segment.inertia.mass for segment in description.segments[1:])
        spare = round(max(min(SPARE_SHARE * moving, loads.heaviest_payload(effort) / 3), 0), 2)
    loads = loads.carrying(spare)
    holding = loads.holding_effort()
    for index in np.flatnonzero(effort < holding):
        raise DescriptionError(
            f"Joint '{names[index]}' cannot hold the arm up: its effort is {effort[index]:g}, "
            f"and gravity often takes {holding[index]:.3g}. Check the limit, masses and payload."
        )
    followed = loads.acceleration_for(effort, MAX_ACCELERATION * np.minimum(units, 1))
    acceleration = overridden(
        description, followed, "acceleration_limits", cell.acceleration_limits
    )
    return Limits(*position_range(description, cell), velocity, acceleration, effort), spare
