"""A table of free joint configurations, from which inverse kinematics begins."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, as_float, between, float32, namespace, taken
from pg_arm_envs.collision.clearance import ClearanceModel
from pg_arm_envs.ik.state import CANDIDATES
from pg_arm_envs.kinematics.forward import KinematicState
from pg_arm_envs.model.arm import Arm, joint_units

SPAN = 0.94  # of each joint's range, as a seed at a limit can move only one way
CHUNK = 1024  # configurations, which keeps the distances in the cache
TRAVEL_COST = 0.08  # the distance between goals that a radian of the joints' travel counts as
RADIUS = 1.4  # of the circle for such a joint, on which chords are then about as long as angles
MAX_OVERLAP = 0.02  # of the reach; three GJK iterations often fall short by this much


def nearest_turns(
    angles: Tensor, near: Tensor, units: Tensor, lower: Tensor, upper: Tensor
) -> Tensor:
    """Of a joint's angles that lie whole turns apart and in its range, the nearest to `near`."""
    xp, per_turn = namespace(angles), as_float(units == 1) / math.tau
    fewest, most = -xp.floor((angles - lower) * per_turn), xp.floor((upper - angles) * per_turn)
    return angles + math.tau * between(xp.round((near - angles) * per_turn), fewest, most)


@dataclass(frozen=True)
class IkSeeds:
    """`circular` (joints,) marks those with more than a turn of range; None if there is none."""

    configurations: Tensor
    weights: Tensor
    circular: Tensor | None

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
        table = np.resize(table, (CANDIDATES * max(len(table) // CANDIDATES, 1), len(arm.home)))
        found = features(kinematics.forward(table))
        units = joint_units(arm.description, arm.reach)
        turning = (limits.upper - limits.lower > math.tau) & (units == 1)
        circular = float32(turning) if turning.any() else None
        joints = _embedded(table, circular)
        travel = np.resize((TRAVEL_COST / units) ** 2, joints.shape[1])
        by_goal = [2 * found.T, -np.sum(found**2, axis=1)]
        weights = np.vstack([*by_goal, (2 * joints * travel).T, -(joints**2) @ travel])
        return cls(table, float32(np.split(weights, CANDIDATES, axis=1)), circular)

    def nearest(self, goal_features: Tensor, around: Tensor, goal_weight: Tensor) -> Tensor:
        """From each part of the table, the seed with the least squared distance from the goal and
        from that part's own of `around` (batch, CANDIDATES, joints); shaped likewise.
        The first distance counts `goal_weight` (batch, 1) times."""
        xp, part = namespace(goal_features), int(self.weights.shape[2])
        ones = 1 + 0 * around[:, :, :1]
        by_goal = xp.concat([goal_features * goal_weight, goal_weight], axis=1)
        query = [by_goal[:, None] * ones, _embedded(around, self.circular), ones]
        closeness = xp.permute_dims(xp.concat(query, axis=2), (1, 0, 2)) @ self.weights
        best = xp.matrix_transpose(xp.argmax(closeness, axis=2))
        return taken(self.configurations, best + part * xp.arange(CANDIDATES), 0)


def _embedded(angles: Tensor, circular: Tensor | None) -> Tensor:
    """With the `circular` joints on a circle, so that a seed serves for each of their turns."""
    if circular is None:
        return angles
    xp = namespace(angles)
    return xp.concat(
        [
            angles + circular * (RADIUS * xp.sin(angles) - angles),
            (RADIUS * circular) * xp.cos(angles),
        ],
        axis=-1,
    )
