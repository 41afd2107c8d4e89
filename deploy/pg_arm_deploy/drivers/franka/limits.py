"""The limits at which an FR3 raises a reflex, from the URDF that the robot itself serves."""

from xml.etree import ElementTree

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.drivers.protocol import JointLimits

JOINTS = 7
MAX_ACCELERATION, MAX_JERK = 10.0, 5000.0  # rad/s² and rad/s³, on every joint
# Of the deceleration that the robot reckons with. More would cost more of each joint's range.
BRAKING_SHARE = 0.8


def read_limits(urdf: str) -> list[JointLimits]:
    """Constant limits, one set a joint, that lie within the robot's position-dependent ones.

    At a distance d from the end of its range, a joint may move at √(2·D·d) − v₀. One that brakes
    at k·D for a stop at d = m moves at √(2·k·D·(d − m)), which is nowhere more than that if
    m = v₀² / (2·D·(1 − k)).
    """
    limits = []
    for joint in ElementTree.fromstring(urdf).findall("joint[@type='revolute']"):
        fixed, near_end = joint.find("limit"), joint.find("position_based_velocity_limits")
        if fixed is None or near_end is None:
            break
        lower, upper, velocity = (float(fixed.attrib[k]) for k in ("lower", "upper", "velocity"))
        deceleration = float(near_end.attrib["deceleration_limit"])
        offset = float(near_end.attrib["velocity_offset"])
        margin = offset**2 / (2 * deceleration * (1 - BRAKING_SHARE))
        acceleration = min(BRAKING_SHARE * deceleration, MAX_ACCELERATION)
        limits.append(JointLimits(lower + margin, upper - margin, velocity, acceleration, MAX_JERK))
    if len(limits) != JOINTS:
        raise PgArmError("The robot does not state an FR3's limits. It needs system 5.9 or later.")
    return limits
