"""The range of each joint: placeholders filled in, and mimic joints kept within their own."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

from pg_arm_assets.description import Joint, Range
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.urdf.joints import narrowed, tightest
from pg_arm_assets.urdf.xml import Element

# An endless joint still needs bounds: float32 loses resolution as an angle grows.
FULL_TURN = 2 * math.pi
MAX_FINGER_TRAVEL = 1.0  # m; more is a placeholder, such as ±3.14 on a sliding joint
SUPPLY = "Give its range in cell.joint_limits, or the same number twice to lock it"


def check_given(given: Mapping[str, Range], joints: Collection[Joint]) -> None:
    """Refuse a range for a joint that has none of its own, or past a joint's hard stops."""
    by_name = {joint.name: joint for joint in joints}
    for name, (lower, upper) in given.items():
        if not (joint := by_name.get(name)):
            names = ", ".join(each.name for each in joints if not each.mimic)
            raise DescriptionError(f"joint_limits names '{name}'. The joints are: {names}.")
        if joint.mimic:
            raise DescriptionError(
                f"joint_limits names '{name}', which mimics '{joint.mimic.leader}'. Name that one."
            )
        if joint.lower < joint.upper and not joint.lower <= lower <= upper <= joint.upper:
            raise DescriptionError(
                f"joint_limits of '{name}' are {lower:g} to {upper:g}; they must lie "
                f"within the description's {joint.lower:g} to {joint.upper:g}."
            )


def controlled(
    joint: Joint, element: Element, followers: list[Joint], given: Range | None, notes: list[str]
) -> Joint:
    """With a finite range, and soft limits under which its `followers` keep to their limits."""
    if joint.lower >= joint.upper:
        if not given:
            raise element.error(f"{_placeholder(joint, element)}. {SUPPLY}")
        joint = replace(joint, lower=given[0], upper=given[1])
    if _is_endless(joint):
        low, high = joint.usable_range
        joint = replace(
            joint, lower=max(joint.lower, -FULL_TURN), upper=min(joint.upper, FULL_TURN)
        )
        if joint.lower >= joint.upper:
            raise element.error("has limits far from zero")
        joint = narrowed(replace(joint, soft_range=None), (low, high))
        notes.append(f"Joint '{joint.name}' turns without end; it is kept within one turn of zero.")
    for follower in followers:
        before, joint = joint.usable_range, _within_limits_of(follower, joint)
        if max(joint.usable_range[0] - before[0], before[1] - joint.usable_range[1]) > 1e-3:
            notes.append(f"The limits of '{follower.name}' narrow those of '{joint.name}'.")
    return joint


def travel(joint: Joint, element: Element, followers: list[Joint], given: Range | None) -> Joint:
    """A gripper's joint, with the range that it may be anywhere in."""
    if _is_endless(joint):
        joint = replace(joint, lower=-math.pi, upper=math.pi, soft_range=None)
        for follower in followers:
            joint = _within_limits_of(follower, joint)
        given = given or joint.usable_range
    lower, upper = given or sorted((joint.lower, joint.upper))
    if joint.prismatic and upper - lower > MAX_FINGER_TRAVEL:
        raise element.error(f"lies beyond the tool, and slides {upper - lower:g} m. {SUPPLY}")
    return replace(joint, lower=lower, upper=upper, soft_range=None)


def following(follower: Joint, leader: Joint) -> Joint:
    """With the range that its leader moves it through."""
    lower, upper = sorted(map(follower.drive.position, (leader.lower, leader.upper)))
    return replace(follower, lower=lower, upper=upper, soft_range=None)


def resting_position(joint: Joint, given: Range | None) -> float:
    """Where a joint that is not controlled stands: as near zero as its range allows."""
    lower, upper = given or sorted((joint.lower, joint.upper))
    return min(max(0.0, lower), upper)


def _is_endless(joint: Joint) -> bool:
    return not joint.prismatic and joint.upper - joint.lower > 4 * FULL_TURN


def _placeholder(joint: Joint, element: Element) -> str:
    if not element.all("limit"):
        return "has no <limit>"
    if joint.lower == joint.upper:
        return "has no room between its limits"
    return f"has inverted limits: lower {joint.lower:g} is above upper {joint.upper:g}"


def _within_limits_of(follower: Joint, leader: Joint) -> Joint:
    ratio, offset = follower.drive.multiplier, follower.drive.offset
    if follower.lower < follower.upper:
        lower, upper = sorted((end - offset) / ratio for end in follower.usable_range)
        leader = narrowed(leader, (lower, upper))
    speed = tightest(follower.velocity, follower.soft_velocity) / abs(ratio)
    return replace(
        leader,
        soft_velocity=tightest(leader.soft_velocity, speed),
        acceleration=tightest(leader.acceleration, follower.acceleration / abs(ratio)),
        jerk=tightest(leader.jerk, follower.jerk / abs(ratio)),
    )
