"""A table of free joint configurations, from which inverse kinematics begins."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, as_float, float32, namespace, taken
from pg_arm_envs.collision.clearance import ClearanceModel
from pg_arm_envs.kinematics.forward import KinematicState
from pg_arm_envs.model.arm import Arm, joint_units

SPAN = 0.94  # of each joint's range, as a seed at a limit can move only one way
CHUNK = 1024  # configurations, which keeps the distances in the cache
TRAVEL_COST = 0.08  # the distance between goals that a radian of the joints' travel counts as
MAX_OVERLAP = 0.02  # of the reach; three GJK iterations often fall short by this much


def nearest_turns(
    angles: Tensor, near: Tensor, units: Tensor, lower: Tensor, upper: Tensor
) -> Tensor:
    """Of a joint's angles that lie whole turns apart, the one by `near`, if it is in range."""
    xp = namespace(angles)
    turned = angles - math.tau * xp.round((angles - near) * (as_float(units == 1) / math.tau))
    return xp.where((lower < turned) & (turned < upper), turned, angles)


@dataclass(frozen=True)
class IkSeeds:
    configurations: Tensor
    weights: Tensor

    @classmethod
    def of(cls, arm: Arm, features: Callable[[KinematicState], Tensor], count: int) -> "IkSeeds":
        """`features` is the goal that a configuration meets, as a point (batch, width)."""
        model, limits = ClearanceModel.of(arm), arm.limits
        kinematics, separation = model.kinematics, model.separation
        shares = np.random.default_rng(0).uniform(-SPAN, SPAN, (count, len(arm.home)))
        table = float32(limits.lower + (limits.upper - limits.lower) * (1 + shares) / 2)
        chunks = np.array_split(kinematics.frames(table), max(count // CHUNK, 1))
        gap = np.hstack([separation.solve(separation.place(c), 3).gap.min(axis=0) for c in chunks])
        # In a cramped cell, the least overlapping ones have to serve.
        table = table[gap >= min(-MAX_OVERLAP * arm.reach, np.quantile(gap, 0.95))]
        found = features(kinematics.forward(table))
        travel = (TRAVEL_COST / joint_units(arm.description, arm.reach)) ** 2
        scales, points = np.append(np.ones(found.shape[1]), travel), np.hstack([found, table])
        return cls(table, float32(np.vstack([(2 * points * scales).T, -(points**2) @ scales])))

    def nearest(self, goal_features: Tensor, joint_position: Tensor, count: int) -> Tensor:
        """The seed with the least squared distance from both, in each of `count` equal parts of
        the table, (batch, count, joints)."""
        xp, part = namespace(goal_features), len(self.configurations) // count
        ones = xp.ones_like(goal_features[:, :1])
        query = xp.concat([goal_features, joint_position, ones], axis=1)
        closeness = xp.reshape(query @ self.weights[:, : count * part], (-1, count, part))
        return taken(self.configurations, xp.argmax(closeness, axis=2) + part * xp.arange(count), 0)
