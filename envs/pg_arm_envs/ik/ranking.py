"""What each candidate solution costs: the way there in radians, and penalties in the same unit."""

from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, as_float, float32, namespace
from pg_arm_envs.ik.iteration import Iterate
from pg_arm_envs.ik.path_check import PathCheck
from pg_arm_envs.ik.state import (
    CANDIDATES,
    REMEMBERED_FAILURES,
    WARM_UP,
    IkProblem,
    IkState,
)
from pg_arm_envs.model.arm import Arm, joint_units

ERROR_COST = 3.0  # for a reach of error, about the travel that it will still take
TIGHT_COST = 1.0  # for having no room to a collision, or to a joint's limit
BLOCKED_COST = 15.0  # for the root of how deep the straight way goes into anything [reaches]
FAILED_COST, FAILED_RADIUS = 10.0, 1.5  # at a target that the arm stalled on its way to, and rad
PATH_SAMPLES = 2  # an iteration


@dataclass(frozen=True)
class Ranking:
    """Candidates are (batch, CANDIDATES, joints), and each result is (batch, CANDIDATES)."""

    paths: PathCheck
    reach: float
    units: Tensor
    travel_cost: Tensor
    failure_slots: Tensor
    path_offsets: Tensor

    @classmethod
    def of(cls, arm: Arm) -> "Ranking":
        units = float32(joint_units(arm.description, arm.reach))
        # A slow joint's radian costs more, as it takes longer.
        speeds = arm.limits.velocity / units
        travel_cost = np.sqrt(np.median(speeds) / speeds) / units
        counts = (np.arange(REMEMBERED_FAILURES), np.arange(PATH_SAMPLES) / PATH_SAMPLES)
        return cls(PathCheck.of(arm), arm.reach, units, *map(float32, (travel_cost, *counts)))

    def cost(
        self, found: Iterate, position: Tensor, likeness: Tensor, blockage: Tensor, phase: Tensor
    ) -> Tensor:
        xp = namespace(position)
        way = (found.configuration - position[:, None]) * self.travel_cost
        cost = (
            xp.linalg.vector_norm(way, axis=2) + ERROR_COST * found.error + FAILED_COST * likeness
        )
        tight = found.tightness * found.tightness * as_float(phase >= WARM_UP)
        return cost + TIGHT_COST * (tight + found.cramping) + BLOCKED_COST * xp.sqrt(blockage)

    def blockage(
        self, candidates: Tensor, state: IkState, problem: IkProblem, phase: Tensor, chosen: Tensor
    ) -> Tensor:
        """The deepest overlap seen on the way to each candidate in this round.

        Each iteration tries other points, which the golden ratio spreads evenly.
        """
        xp, start = namespace(phase), problem.position[:, None, None]
        fractions = 0.3 + 0.618 / PATH_SAMPLES * phase + self.path_offsets
        fractions = (fractions - xp.floor(fractions))[:, None, :, None]
        points = start + fractions * (candidates[:, :, None] - start)
        points = xp.reshape(points, (-1, CANDIDATES * PATH_SAMPLES, len(self.units)))
        depth = self.paths.depth(points, problem.scenery)
        depth = xp.max(xp.reshape(depth, (-1, CANDIDATES, PATH_SAMPLES)), axis=2)
        # In its first iterations, a candidate is still far from where it will end.
        kept = state.blockage * as_float(
            (phase >= WARM_UP) | ((chosen > 0) & (state.iteration >= WARM_UP))
        )
        return xp.maximum(depth * (1 / self.reach), kept)

    def likeness_to_failed(self, candidates: Tensor, state: IkState) -> Tensor:
        """1 at a failed target, fading with the distance from it."""
        xp = namespace(candidates)
        failed = xp.reshape(state.failed, (-1, 1, REMEMBERED_FAILURES, len(self.units)))
        apart = (candidates[:, :, None] - failed) / (FAILED_RADIUS * self.units)
        counted = as_float(self.failure_slots < state.failures)[:, None]
        return xp.sum(xp.exp(-xp.sum(apart * apart, axis=3)) * counted, axis=2)
