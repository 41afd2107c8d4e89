"""The poses at which the tool touched a point, read from a table."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.loop.waypoint import Waypoint
from pg_arm_deploy.loop.waypoint_file import read_waypoints
from pg_arm_envs.model.arm import Arm, joint_units

MIN_POSES, MAX_POSES = 6, 1000  # With fewer, too little is left over to check a fit on.
MAX_OUTSIDE = 0.2  # rad past a joint's hard stop; no error of its zero explains more


class Touches(NamedTuple):
    """A row a pose.

    Attributes:
        readings: (poses, joints) [rad or m].
        points: In the root frame, (poses, 3) [m]; NaN for the one fixed point, which is unknown.
        labels: What messages call each.
    """

    readings: Array
    points: Array
    labels: Array

    def rows(self, chosen: Array) -> "Touches":
        return Touches(*(column[chosen] for column in self))


def read_touches(path: str | Path, arm: Arm) -> Touches:
    """From a table like one of waypoints, with a column for each joint and perhaps x, y and z."""
    names = arm.description.joint_names
    rows = read_waypoints(path, names)
    stops = np.transpose([(joint.lower, joint.upper) for joint in arm.description.joints])
    slack = MAX_OUTSIDE * joint_units(arm.description, arm.reach)
    touches = []
    for number, row in enumerate(rows, 1):
        label = f"pose {number}" + (f" ({row.name!r})" if row.name else "")
        if not isinstance(row.joints, dict):
            raise PgArmError(f"In {path}, {label} needs an angle under each of {', '.join(names)}.")
        if row != Waypoint(row.position, joints=row.joints, name=row.name):
            raise PgArmError(f"In {path}, {label} has more than joints, x, y, z and a name.")
        reading = np.array([row.joints[name] for name in names])
        for joint in np.flatnonzero(~((stops[0] - slack < reading) & (reading < stops[1] + slack))):
            raise PgArmError(
                f"In {path}, {label} has '{names[joint]}' at {reading[joint]:g}, far outside its "
                "range. Angles are in radians."
            )
        point = np.full(3, np.nan) if row.position is None else np.array(row.position)
        if row.position is not None and not np.linalg.norm(point) < 2 * arm.rig.extent:
            raise PgArmError(
                f"In {path}, {label} has the point {row.position}, which the arm cannot reach. "
                "Points are in metres."
            )
        touches.append((reading, point, label))
    found = Touches(*map(np.array, zip(*touches, strict=True)))
    count = len(np.unique(found.readings.round(3), axis=0))
    if count < MIN_POSES or len(rows) > MAX_POSES:
        raise PgArmError(
            f"{path} has {count} different poses in {len(rows)} rows. A calibration takes "
            f"{MIN_POSES} to {MAX_POSES}, and a dozen is a good number."
        )
    return found
