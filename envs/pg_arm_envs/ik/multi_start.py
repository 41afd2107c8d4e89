"""Imagined arms that search for a way to stand at the goal, one iteration a tick.

With a full pose to meet, most ways there end at a joint's limit, and a table of poses is too
coarse to tell which. The network is told of the nearest one that really arrives.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, as_float, between, float32, namespace
from pg_arm_envs.kinematics.dls import least_squares_step
from pg_arm_envs.kinematics.forward import Kinematics, KinematicState
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.tasks.protocol import Block, Goal

SCOUTS = 6
DAMPING, LONGEST_STEP = 0.02, 0.7
ARRIVED, PROGRESS = 1e-4, 0.85  # reaches; and the share of its error that an iteration may leave
LIMIT_ZONE, MIN_FREEDOM = 0.1, 0.15
# A way costs its length in radians, and this much for ending at a limit, and for missing by as
# much as the arm now does.
LIMIT_COST, MISS_COST, FAR_MISS = 0.5, 10.0, 0.02
WANDER, WANDER_TICKS = 1.5, 1000  # rad about the arm, from where the table is asked for seeds


@dataclass(frozen=True)
class MultiStartIk:
    """Their memory is each one's pose and last error, where 0 asks for a new seed, and a clock."""

    kinematics: Kinematics
    lower: Tensor
    upper: Tensor
    units: Tensor
    damping: Tensor
    wander_rates: Tensor

    @classmethod
    def of(cls, arm: Arm) -> "MultiStartIk":
        units = joint_units(arm.description, arm.reach)
        rates = np.random.default_rng(0).uniform(0.5, 3, len(units))
        constants = (arm.limits.lower, arm.limits.upper, units, DAMPING**2 * np.eye(3), rates)
        return cls(Kinematics.of(arm.description), *map(float32, constants))

    @property
    def memory_size(self) -> int:
        return SCOUTS * (len(self.units) + 1) + 1

    def seek_near(self, position: Tensor, memory: Tensor) -> Tensor:
        """Where to ask for seeds: at first at `position`, and then all around it."""
        wander = namespace(memory).sin(memory[:, -1:] * self.wander_rates)
        return position + wander * (WANDER * self.units)

    def search(
        self,
        blocks: Callable[[KinematicState, Goal], list[Block]],
        goal: Goal,
        position: Tensor,
        error: Tensor,
        guess: Tensor,
        seeds: Tensor,
        memory: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The best way from `position` (batch, joints), what it misses by, and the next memory.

        Args:
            error: The arm's own, (batch, 1) [reaches].
            guess: Where a local step would put it, which competes with the scouts.
            seeds: Poses (batch, SCOUTS, joints) for those that begin anew.
        """
        xp, joints = namespace(position), len(self.units)
        known = xp.reshape(memory[:, :-1], (-1, SCOUTS, joints + 1))
        last_miss, clock = known[:, :, joints:], memory[:, -1:]
        scouting = last_miss > 0
        poses = xp.concat([xp.where(scouting, known[:, :, :joints], seeds), guess[:, None]], axis=1)
        poses = xp.reshape(between(poses, self.lower, self.upper), (-1, joints))

        def for_each(values: Tensor) -> Tensor:
            return xp.reshape(
                xp.concat((SCOUTS + 1) * [values], axis=1), (-1, int(values.shape[1]))
            )

        found = blocks(self.kinematics.forward(poses), {n: for_each(v) for n, v in goal.items()})
        miss = length(xp.concat([part for _, part in found], axis=1))[:, 0] + 1e-9
        room = xp.minimum(poses - self.lower, self.upper - poses) * (2 / (self.upper - self.lower))
        freedom = xp.clip(room * (1 / LIMIT_ZONE), MIN_FREEDOM, 1.0)
        freed = [(rows * freedom[:, None, :], part) for rows, part in found]
        step = freedom * least_squares_step(self.kinematics.vectors, freed, self.damping)
        moved = poses + step * self.units / xp.clip(length(step) * (1 / LONGEST_STEP), 1.0, None)

        way = (poses - for_each(position)) / self.units
        cost = length(way) + LIMIT_COST * xp.sum(1 - freedom, axis=1, keepdims=True)
        cost = cost + MISS_COST * miss / for_each(xp.clip(error, 2 * ARRIVED, FAR_MISS))
        is_best = xp.argmin(xp.reshape(cost, (-1, SCOUTS + 1)), axis=1)[:, None] == xp.arange(
            SCOUTS + 1
        )
        ways = xp.reshape(xp.concat([way, miss], axis=1), (-1, SCOUTS + 1, joints + 1))
        best = (as_float(is_best)[:, None] @ ways)[:, 0]

        # One that has stalled, or has arrived and lost, begins anew.
        miss = ways[:, :SCOUTS, joints:]
        arrived, closing = miss < ARRIVED, ~scouting | (miss < PROGRESS * last_miss)
        kept = (arrived & is_best[:, :SCOUTS, None]) | (closing & ~arrived)
        moved = xp.reshape(moved, (-1, SCOUTS + 1, joints))[:, :SCOUTS]
        known = xp.reshape(
            xp.concat([moved, miss * as_float(kept)], axis=2), (-1, self.memory_size - 1)
        )
        clock = (clock + 1) * as_float(clock < WANDER_TICKS)
        return best[:, :joints], best[:, joints:], xp.concat([known, clock], axis=1)
