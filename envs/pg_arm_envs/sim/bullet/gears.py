"""Mimic joints in PyBullet, which ignores a URDF's <mimic>."""

from collections.abc import Sequence

from pg_arm_assets.description import Joint
from pg_arm_envs.sim.bullet.client import pb

RIGID = 1e9  # N·m: a linkage does not slip
CORRECTION = 0.5  # the share of any drift that a step removes


def gear_mimics(client: int, body: int, joints: Sequence[Joint], numbers: Sequence[int]) -> None:
    """Tie each mimic joint to its leader, whose motor then bears its load.

    Args:
        numbers: PyBullet's number for each of `joints`.
    """
    number_of = {joint.name: number for joint, number in zip(joints, numbers, strict=True)}
    for joint in joints:
        if mimic := joint.mimic:
            follower, leader, zero = number_of[joint.name], number_of[mimic.leader], (0, 0, 0)
            pb.setJointMotorControl2(
                body, follower, pb.VELOCITY_CONTROL, force=0, physicsClientId=client
            )
            ends = body, follower, body, leader
            gear = pb.createConstraint(
                *ends, pb.JOINT_GEAR, (1, 0, 0), zero, zero, physicsClientId=client
            )
            # A gear keeps q_follower + ratio · q_leader at its target.
            pb.changeConstraint(
                gear,
                gearRatio=-mimic.multiplier,
                relativePositionTarget=mimic.offset,
                maxForce=RIGID,
                erp=CORRECTION,
                physicsClientId=client,
            )
