"""A table of free poses, from which a search for a goal's pose can begin."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, float32, namespace, taken
from pg_arm_envs.collision.gjk import Separation
from pg_arm_envs.kinematics.forward import Kinematics, KinematicState
from pg_arm_envs.model.arm import Arm, joint_units

SPAN = 0.94  # of each joint's range
POSES, CHUNK = 8192, 1024
TRAVEL_COST = 0.08  # the distance between goals that a radian of the joints' travel counts as
MAX_OVERLAP = 0.02  # of the reach; the search for planes is cut short, and so is often this far out


@dataclass(frozen=True)
class IkSeeds:
    poses: Tensor
    weights: Tensor

    @classmethod
    def of(cls, arm: Arm, marks: Callable[[KinematicState], Tensor]) -> "IkSeeds":
        """`marks` is what a goal asks of a posture, as a point (batch, width) in some space."""
        kinematics, limits = Kinematics.of(arm.description), arm.limits
        separation = Separation.of(arm.guarded.shapes, arm.guarded.pairs, len(arm.home))
        normalised_position = np.random.default_rng(0).uniform(-SPAN, SPAN, (POSES, len(arm.home)))
        poses = float32(
            limits.lower + (limits.upper - limits.lower) * (1 + normalised_position) / 2
        )
        chunks = np.array_split(kinematics.frames(poses), POSES // CHUNK)
        gap = np.hstack([separation.solve(separation.place(c), 3).gap.min(axis=0) for c in chunks])
        poses = poses[gap >= min(-MAX_OVERLAP * arm.reach, gap.max())]
        found = marks(kinematics.forward(poses))
        scales = np.append(
            np.ones(found.shape[1]), (TRAVEL_COST / joint_units(arm.description, arm.reach)) ** 2
        )
        points = np.hstack([found, poses])
        return cls(poses, float32(np.vstack([(2 * points * scales).T, -(points**2) @ scales])))

    def nearest(self, goal_marks: Tensor, joint_position: Tensor, count: int) -> Tensor:
        """The pose with the least squared distance from both, in each of `count` equal parts of
        the table, (batch, count, joints)."""
        xp, part = namespace(goal_marks), len(self.poses) // count
        query = xp.concat([goal_marks, joint_position, xp.ones_like(goal_marks[:, :1])], axis=1)
        closeness = xp.reshape(query @ self.weights[:, : count * part], (-1, count, part))
        return taken(self.poses, xp.argmax(closeness, axis=2) + part * xp.arange(count), 0)
