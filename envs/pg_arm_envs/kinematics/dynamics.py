"""Inverse dynamics: τ = M(q)·q̈ + c(q, q̇) + g(q) + D·q̇, in the controlled joints."""

import numpy as np

from pg_arm_assets.description import Description, joint_transform
from pg_arm_deploy.base.arrays import Array


def inverse_dynamics(
    description: Description, gravity: Array, position: Array, velocity: Array, acceleration: Array
) -> Array:
    """The motors' efforts, by the recursive Newton-Euler algorithm in the root frame.

    A mimic joint's load is borne by its leader's motor.

    Args:
        gravity: (3,) [m/s²].
        position: (batch, joints).
        velocity: Like `acceleration` and the result, (…, batch, joints).
    """
    coupling, offset = description.coupling()
    position, velocity = position @ coupling + offset, velocity @ coupling
    acceleration = acceleration @ coupling
    # Each segment's frame, angular velocity and acceleration, and its origin's acceleration.
    motions = [(np.eye(4), np.zeros(3), np.zeros(3), -gravity)]
    axes, wrenches = [], [np.zeros(6)]
    for index, joint in enumerate(description.moving_joints):
        above, spin, spin_rate, linear = motions[joint.parent]
        frame = above @ joint_transform(joint, position[:, index])
        rotation, origin = frame[:, :3, :3], frame[:, :3, 3]
        linear = linear + _carried(spin, spin_rate, origin - above[..., :3, 3])
        axis = rotation @ joint.axis
        speed, rate = velocity[..., index, None] * axis, acceleration[..., index, None] * axis
        if joint.prismatic:
            linear = linear + rate + 2 * np.cross(spin, speed)
            axes.append(np.hstack([axis, 0 * axis]))
        else:
            spin, spin_rate = spin + speed, spin_rate + rate + np.cross(spin, speed)
            axes.append(np.hstack([np.cross(origin, axis), axis]))
        motions.append((frame, spin, spin_rate, linear))

        inertia = description.segments[index + 1].inertia
        lever, tensor = rotation @ inertia.centre, rotation @ inertia.tensor @ rotation.mT
        force = inertia.mass * (linear + _carried(spin, spin_rate, lever))
        momentum, momentum_rate = ((tensor @ x[..., None])[..., 0] for x in (spin, spin_rate))
        moment = momentum_rate + np.cross(spin, momentum) + np.cross(origin + lever, force)
        wrenches.append(np.concatenate([force, moment], axis=-1))

    efforts = []
    for index, joint in reversed(list(enumerate(description.moving_joints))):
        wrenches[joint.parent] = wrenches[joint.parent] + wrenches[index + 1]
        load = np.sum(axes[index] * wrenches[index + 1], axis=-1)
        efforts.append(load + joint.damping * velocity[..., index])
    return np.stack(efforts[::-1], axis=-1) @ coupling.T


def gravity_efforts(description: Description, gravity: Array, position: Array) -> Array:
    """g(q), (batch, joints)."""
    return inverse_dynamics(description, gravity, position, 0 * position, 0 * position)


def mass_matrices(description: Description, position: Array) -> Array:
    """M(q), (batch, joints, joints)."""
    unit = np.eye(position.shape[1])[:, None]
    return inverse_dynamics(description, np.zeros(3), position, 0 * position, unit).swapaxes(0, 1)


def _carried(spin: Array, spin_rate: Array, lever: Array) -> Array:
    """How much faster than its body's origin a point at `lever` accelerates."""
    return np.cross(spin_rate, lever) + np.cross(spin, np.cross(spin, lever))
