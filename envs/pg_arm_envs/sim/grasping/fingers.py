"""An arm model with its gripper's joints after its own."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.limiter import Limits
from pg_arm_envs.model.arm import Arm

STROKE_SECONDS = 0.5  # from open to closed; quicker fingers knock a light part away
# Descriptions state no effort for a finger, or one that would crush any part.
MAX_GRIP_FORCE, MAX_GRIP_TORQUE = 40.0, 3.0  # N and N·m


def finger_ends(arm: Arm) -> Array:
    """The positions of the joints that drive the fingers when closed and when open, (2, joints)."""
    if not (gripper := arm.description.gripper):
        return np.zeros((2, 0))
    names = [joint.name for joint in gripper.joints if not joint.mimic]
    return np.array([[end[name] for name in names] for end in (gripper.closed, gripper.open)])


def with_fingers(arm: Arm) -> Arm:
    """For a simulator alone. A finger may touch the rest of its hand, and whatever its palm may."""
    if not (gripper := arm.description.gripper):
        return arm
    description, ends = arm.description.with_moving_fingers(), finger_ends(arm)
    first, count = len(arm.description.segments), len(gripper.fingers)
    fingers = range(first, first + count)

    def parts(old: int) -> list[int]:
        carried = [f for f in fingers if old - 1 in description.joints_above(f)]
        return [old, *carried] if old in gripper.palms else [old + count * (old >= first)]

    pairs = [pair for a, b in arm.ignored_pairs for pair in product(parts(a), parts(b))]
    pairs += combinations([*gripper.palms, *fingers], 2)
    # A palm is exempt from its parent as its neighbour, which its fingers are not.
    pairs += product([description.moving_joints[p - 1].parent for p in gripper.palms if p], fingers)

    speed = np.ptp(ends, axis=0) / STROKE_SECONDS
    effort = [
        min(joint.effort or np.inf, MAX_GRIP_FORCE if joint.prismatic else MAX_GRIP_TORQUE)
        for joint in description.joints[len(arm.home) :]
    ]
    theirs = (ends.min(axis=0), ends.max(axis=0), speed, np.full_like(speed, np.inf), effort)
    limits = (np.append(*each) for each in zip(vars(arm.limits).values(), theirs, strict=True))
    return replace(
        arm,
        rig=replace(arm.rig, description=description),
        limits=Limits(*limits),
        home=np.append(arm.home, ends[1]),
        ignored_pairs=sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]}),
    )
