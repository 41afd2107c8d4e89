"""An arm model whose joints' zeros and tool point are corrected."""

from dataclasses import replace

import numpy as np

from pg_arm_assets.description import Joint, joint_transform, transform_points
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.arm import Arm


def corrected_arm(arm: Arm, zeros: Array, tool_shift: Array) -> Arm:
    """The arm that stands at the reading q as `arm` does at q + `zeros`.

    Its limits keep both the true angles and the readings within `arm`'s, as a hard stop lies at a
    true angle, and a driver's own limit at a reading.

    Args:
        tool_shift: Of the tool point, in the tool's frame [m].
    """
    description, limits = arm.description, arm.limits
    zero_of = dict(zip(description.joint_names, zeros.tolist(), strict=True))
    joints = [_turned(joint, zero_of[joint.drive.leader]) for joint in description.moving_joints]
    tool = description.tool.copy()
    tool[:3, 3] = transform_points(tool, tool_shift)
    lower, upper = limits.lower - np.minimum(zeros, 0), limits.upper - np.maximum(zeros, 0)

    def read(true: Array | list[float]) -> Array:
        return np.asarray(np.clip(np.subtract(true, zeros), lower, upper))

    return replace(
        arm,
        rig=replace(arm.rig, description=replace(description, moving_joints=joints, tool=tool)),
        tool_offset=arm.tool_offset + tool_shift,
        limits=replace(limits, lower=lower, upper=upper),
        home=read(arm.home),
        goal_poses=None if arm.goal_poses is None else read(arm.goal_poses),
        named_poses={name: read(pose).tolist() for name, pose in arm.named_poses.items()},
    )


def _turned(joint: Joint, zero: float) -> Joint:
    """`zero` is that of the joint itself, or of the one that it mimics."""
    if joint.mimic:
        return replace(joint, mimic=replace(joint.mimic, offset=joint.mimic.position(zero)))
    soft = joint.soft_range and (joint.soft_range[0] - zero, joint.soft_range[1] - zero)
    lower, upper, origin = joint.lower - zero, joint.upper - zero, joint_transform(joint, zero)
    return replace(joint, origin=origin, lower=lower, upper=upper, soft_range=soft)
