"""Reading a MoveIt joint_limits.yaml, where makers state what a URDF has no place for."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from pg_arm_assets.description import Joint
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.urdf.joints import narrowed, tightest
from pg_arm_assets.urdf.xml import read_bytes

MAX_BYTES = 200_000
# A ROS 2 parameter file keeps the same table under these keys, below the node's name.
PARAMETER_KEYS = ("ros__parameters", "robot_description_planning")


class _Loader(yaml.SafeLoader):
    """With the tags for angles that ROS adds to YAML."""


_Loader.add_constructor("!degrees", lambda _, node: math.radians(float(node.value)))
_Loader.add_constructor("!radians", lambda _, node: float(node.value))


def with_moveit_limits(joints: dict[str, Joint], path: Path, notes: list[str]) -> dict[str, Joint]:
    """`joints` with the tighter of their own limits and the file's."""
    table, names = _read_table(path), [joint.name for joint in joints.values()]
    unknown = [str(name) for name in table if name not in names]
    if len(unknown) == len(table):
        raise DescriptionError(f"{path} names none of the joints, which are: {', '.join(names)}.")
    if unknown:
        notes.append(f"{path.name} has limits for joints that are absent: {', '.join(unknown)}.")
    return {
        link: _limited(joint, table.get(joint.name) or {}, f"{path}: joint '{joint.name}'")
        for link, joint in joints.items()
    }


def _read_table(path: Path) -> dict[Any, Any]:
    data = read_bytes(path, MAX_BYTES)
    try:
        table = yaml.load(data, _Loader)
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise DescriptionError(
            f"{path} is not valid YAML: {' '.join(str(error).split())}."
        ) from None
    if isinstance(table, dict) and len(table) == 1 and "joint_limits" not in table:
        (table,) = table.values()
    for key in (*PARAMETER_KEYS, "joint_limits"):
        found = isinstance(table, dict) and key in table
        table = table[key] if found else table
    if not (found and isinstance(table, dict)):
        raise DescriptionError(f"{path} has no table 'joint_limits'.")
    return table


def _limited(joint: Joint, entry: Any, place: str) -> Joint:
    if not isinstance(entry, dict):
        raise DescriptionError(f"{place} needs a table of limits.")

    def stated(kind: str, end: str = "max", default: float = 0.0) -> float:
        key = f"{end}_{kind}"
        if entry.get(f"has_{kind}_limits") is False or key not in entry:
            return default
        try:
            value = float(entry[key])  # YAML takes 1e3 for text.
        except (TypeError, ValueError, OverflowError):
            value = math.nan
        if not math.isfinite(value):
            raise DescriptionError(f"{place} has a {key} that is not a finite number.")
        return value

    bounds = stated("position", "min", -math.inf), stated("position", "max", math.inf)
    if joint.lower >= joint.upper and 0 < bounds[1] - bounds[0] < math.inf:
        joint = replace(joint, lower=bounds[0], upper=bounds[1])
    low, high = joint.usable_range
    if low < high and bounds != (0, 0) and max(low, bounds[0]) >= min(high, bounds[1]):
        raise DescriptionError(f"{place} has no room within the description's {low:g} to {high:g}.")
    braking = abs(stated("deceleration"))  # The Pilz planner writes it as a negative number.
    return replace(
        narrowed(joint, bounds),
        soft_velocity=tightest(joint.soft_velocity, stated("velocity")),
        acceleration=tightest(joint.acceleration, stated("acceleration"), braking),
        jerk=tightest(joint.jerk, stated("jerk")),
        effort=tightest(joint.effort, stated("effort")),
    )
