"""The limits that a controller keeps to: the description's, the cell's and the motors'."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pg_arm_assets.cell import Cell
from pg_arm_assets.description import Description
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.urdf.joints import tightest
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.build.motors import Loads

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
    """`values`, one row a controlled joint, with those that a setting names replaced."""
    names, values = description.joint_names, np.array(values, float)
    for name, value in by_joint.items():
        if name not in names:
            raise DescriptionError(
                f"{setting} names '{name}'. The controlled joints are: {', '.join(names)}."
            )
        values[names.index(name)] = value
    return np.asarray(values)


def position_range(description: Description, notes: list[str]) -> tuple[Array, Array]:
    """What the maker's soft limits and the cell's limits both allow."""
    ranges = []
    for joint in description.joints:
        low, high = joint.usable_range
        lower, upper = description.given_ranges.get(joint.name, (low, high))
        soft = f"the maker's soft limits, {low:g} to {high:g}"
        if max(lower, low) >= min(upper, high):
            raise DescriptionError(f"joint_limits of '{joint.name}' lie outside {soft}.")
        if lower < low or upper > high:
            notes.append(f"The cell's limits of '{joint.name}' are cut to {soft}.")
        ranges.append((max(lower, low), min(upper, high)))
    return np.array(ranges)[:, 0], np.array(ranges)[:, 1]


@dataclass(frozen=True)
class MotionLimits:
    """Works out each kind of limit, one number a controlled joint, and adds to `notes`.

    Attributes:
        loads: Of the arm alone, without the cell's payload.
        units: Those of `joint_units`.
    """

    loads: Loads
    cell: Cell
    units: Array
    notes: list[str]

    def complete(self) -> tuple[Array, Array, Array, float]:
        """Velocity, acceleration and effort, and the spare payload that they allow for [kg]."""
        velocity, loads = self._velocity(), self.loads.carrying(self.cell.payload)
        effort = self._effort(velocity)
        if isinstance(spare := self.cell.spare_payload, str):
            moving = sum(segment.inertia.mass for segment in loads.description.segments[1:])
            spare = round(max(min(SPARE_SHARE * moving, loads.heaviest_payload(effort) / 3), 0), 2)
        loads = loads.carrying(spare)
        holding = loads.holding_effort()
        for index in np.flatnonzero(effort < holding):
            raise DescriptionError(
                f"Joint '{self._names[index]}' cannot hold the arm up: its effort is "
                f"{effort[index]:g}, and gravity often takes {holding[index]:.3g}. Check the "
                "masses, the payload and cell.effort_limits."
            )
        top = loads.top_speed(effort)
        damped = (top < velocity) & (self._given("speed") == 0)
        self._note("speed", damped, "are cut to what the motors reach against their damping")
        velocity = np.where(damped, top, velocity)

        stated = self._stated("acceleration")
        given = self._given("acceleration", at_most=stated)
        cap = MAX_ACCELERATION * np.minimum(self.units, 1)
        ceiling = np.where(given > 0, given, np.where(stated > 0, np.minimum(stated, cap), cap))
        followed = loads.acceleration_for(effort, velocity, ceiling)
        return velocity, np.where(given > 0, given, followed), effort, spare

    def jerk(self) -> list[float]:
        """0 where neither the maker nor the cell states one."""
        stated = self._stated("jerk")
        given = self._given("jerk", at_most=stated)
        return np.where(given > 0, given, stated).tolist()

    def _velocity(self) -> Array:
        stated, cap = self._stated("velocity", "soft_velocity"), MAX_SPEED * self.units
        given = self._given("speed", at_most=stated)
        missing, too_fast = (stated == 0) & (given == 0), (stated > cap) & (given == 0)
        self._note("speed", missing, "are missing, so they are about a quarter turn a second")
        self._note("speed", too_fast, "are cut to about half a turn a second")
        usual = np.where(missing, ASSUMED_SPEED * self.units, np.minimum(stated, cap))
        return np.where(given > 0, given, usual)

    def _effort(self, velocity: Array) -> Array:
        stated, given = self._stated("effort"), self._given("effort")
        # An exporter writes one number for every joint, also where gravity does not expose it.
        too_weak = (stated > 0) & (stated < self.loads.holding_effort())
        placeholder = np.isin(stated, stated[too_weak]) & (given == 0)
        missing = (stated == 0) & (given == 0)
        self._note("effort", missing, "are missing, so they are sized to the arm's mass")
        self._note(
            "effort", placeholder, "could not hold the arm up, so they are sized to its mass"
        )
        loads = self.loads.carrying(self.cell.payload)
        needed = EFFORT_RESERVE * loads.effort_for(velocity, ASSUMED_ACCELERATION * self.units)
        sized = np.maximum(np.maximum(needed, MIN_EFFORT), stated)
        return np.where(missing | placeholder, sized, np.where(given > 0, given, stated))

    @property
    def _names(self) -> Array:
        return np.array(self.loads.description.joint_names)

    def _stated(self, *fields: str) -> Array:
        joints = self.loads.description.joints
        return np.array([tightest(*(getattr(joint, x) for x in fields)) for joint in joints])

    def _given(self, kind: str, at_most: Array | None = None) -> Array:
        """The cell's limits of one kind; 0 where it gives none."""
        setting, description = f"{kind}_limits", self.loads.description
        given = overridden(description, 0 * self.units, setting, getattr(self.cell, setting))
        if at_most is not None:
            for index in np.flatnonzero((given > at_most) & (at_most > 0)):
                raise DescriptionError(
                    f"{setting} of '{self._names[index]}' is above the description's "
                    f"{at_most[index]:g}."
                )
        return given

    def _note(self, kind: str, which: Array, what: str) -> None:
        if which.any():
            listed = ", ".join(self._names[which])
            self.notes.append(f"The {kind} limits of {listed} {what}. Set cell.{kind}_limits.")
