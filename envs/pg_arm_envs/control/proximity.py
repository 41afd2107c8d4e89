"""A cheap sense of how near a collision is, and which way leads out. It is a hint, not a guard."""

from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.arrays import Array, Tensor, float32, namespace
from pg_arm_envs.control.kinematics import Kinematics, Posture
from pg_arm_envs.control.vectors import length


@dataclass(frozen=True)
class Probes:
    """Distances that shrink when the arm is about to collide, a column each.

    A probe is the distance from a vector to a box. The vector is a point on the arm and the box
    lies in an obstacle, or it joins two points on the arm and the box is the origin.

    Attributes:
        picks: Turn `Posture.frames` into the vectors, (4·joints, probes).
        lower: The boxes' corners, (3, probes) [m]; likewise `upper`.
        contact: The distance at which the parts touch, (probes,) [m].
        fade: The further distance over which nearness falls by a factor e, (probes,) [m].
    """

    picks: Array
    lower: Array
    upper: Array
    contact: Array
    fade: Array


def gaps(frames: Tensor, picks: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """From each probe's box to its vector, (batch, 3, probes) [m]."""
    xp, vectors = namespace(frames), frames @ picks
    return vectors - xp.minimum(xp.maximum(vectors, lower), upper)


@dataclass(frozen=True)
class Proximity:
    probes: Probes
    unpicks: Tensor
    moved_by: Tensor
    origins_moved_by: Tensor

    @classmethod
    def of(cls, probes: Probes) -> "Proximity":
        count = len(probes.picks) // 4
        moved_by = np.repeat(np.tri(count), 4, axis=0)
        is_origin = np.tile([0, 0, 0, 1], count)[:, None]
        fields = (probes.picks.T, moved_by, moved_by * is_origin)
        return cls(Probes(*map(float32, vars(probes).values())), *map(float32, fields))

    def sense(self, kinematics: Kinematics, posture: Posture) -> tuple[Tensor, Tensor]:
        """Nearness (batch, 1), from 0 in the open to 1 in collision, and the way out.

        The way out (batch, joints) is how fast each joint widens the near gaps [m/rad].
        """
        xp, probes, cross = namespace(posture.frames), self.probes, kinematics.vectors.cross
        gap = gaps(posture.frames, probes.picks, probes.lower, probes.upper)
        distance = length(gap) + 1e-6
        weights = xp.exp((probes.contact - distance) / probes.fade)
        total = xp.sum(weights, axis=2, keepdims=True)
        # Push along each gap, and find the torques that those forces make about the joints.
        forces = (gap * (weights / (distance * (total + 1)))) @ self.unpicks
        moment = cross(posture.frames, forces) @ self.moved_by
        force = forces @ self.origins_moved_by
        root_velocity = posture.jacobian - cross(posture.spin, posture.tool)
        way_out = xp.sum(posture.spin * moment + root_velocity * force, axis=1)
        return (total / (total + 1))[:, 0], way_out
