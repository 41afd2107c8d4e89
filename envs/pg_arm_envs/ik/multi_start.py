"""Multi-start inverse kinematics, one iteration a tick: which joint angles the arm should go to.

Several candidates iterate side by side, in rounds. The first round looks for the nearest solution,
and later ones look further afield. The search rests once it has a solution that is exact and free.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import (
    Tensor,
    as_float,
    float32,
    namespace,
    on_rows,
    to_unit_range,
)
from pg_arm_envs.collision.clearance import ClearanceModel
from pg_arm_envs.ik.iteration import IkIteration, Iterate
from pg_arm_envs.ik.memory import REMEMBERED, recalled, remembered
from pg_arm_envs.ik.path_check import PathCheck
from pg_arm_envs.ik.seeds import IkSeeds
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import Goal, Task

CANDIDATES = 8
ROUND, POLISH = 10, 3  # iterations; the last ones of a round only reduce the error
PULL = 0.7  # of the way to the preferred configuration, an iteration
PUSH, GENTLE_PUSH = 0.3, 0.02  # rad an iteration
WARM_UP = 2  # iterations of a round in which GJK's distances are still far too small
FULL_MOVE = 0.25  # reaches; a shorter move is drawn less towards home
WANDER = 2.0  # rad about the arm, from where later rounds take their seeds
MAX_ITERATION = 100 * ROUND  # after which the count starts again, to stay exact in float32
# Errors, in tolerances: the search rests, and a solution is worth going to.
EXACT, CLOSE = 0.2, 2.0
PROMISING = 0.3  # reaches of error, within which the arm sets off before the first round ends
# A candidate costs its distance in radians, and as many more for each of these.
ERROR_COST, TIGHT_COST, INEXACT_COST, COLLISION_COST = 3.0, 1.0, 20.0, 30.0
BLOCKED_COST = 15.0  # for the root of how deep the straight way goes into anything [reaches]
PATH_SAMPLES = 2  # an iteration
FAILED_COST, FAILED_RADIUS, REMEMBERED_FAILURES = 10.0, 1.5, 3
LOYALTY = 0.3  # rad, by which another must beat the chosen one, so that the arm does not waver
RECALLED_LOYALTY = 1.0  # rad more, for a solution that was used a lap ago
DETOUR = 6.0  # rad for each reach of a move; a remembered solution further off is not used


class IkState(NamedTuple):
    """Zeros at first. Each is (batch, 1), unless it holds configurations [rad or m].

    Attributes:
        target: The chosen candidate, whose place among `candidates` is `slot`.
        error: What the target misses the goal by [reaches].
        found: 1 if the target meets the goal, or nearly, and is free.
        usable: 1 if the arm should go to it: it is found, or the first round makes that likely.
        collides: 1 if it meets the goal, but is not free.
        resting: 1 if there is nothing left to search for.
        pinned: 1 if the target was given.
        preferred: What the first round's candidates keep close to.
        recalled: 1 if the target was taken from `visited`, the last goals and their solutions.
        blockage: The deepest overlap seen on the way to each candidate [reaches].
        failed: Targets on the way to which the arm stalled, the newest first; `failures` counts.
    """

    target: Tensor
    error: Tensor
    found: Tensor
    usable: Tensor
    collides: Tensor
    resting: Tensor
    pinned: Tensor
    slot: Tensor
    iteration: Tensor
    preferred: Tensor
    recalled: Tensor
    visited: Tensor
    failures: Tensor
    failed: Tensor
    candidates: Tensor
    blockage: Tensor
    planes: Tensor


class IkProblem(NamedTuple):
    """A row an arm.

    Attributes:
        position: Where the arm is, (batch, joints).
        drift: How far the goal has lately moved in a tick, (batch, 1) [reaches].
        pinned: Whether the target is given, and is only to be checked, (batch, 1).
    """

    position: Tensor
    goal: Goal
    obstacles: Tensor
    drift: Tensor
    pinned: Tensor


@dataclass(frozen=True)
class MultiStartIk:
    solver: IkIteration
    seeds: IkSeeds
    paths: PathCheck
    home: Tensor
    travel_cost: Tensor
    turns: Tensor
    wander_rates: Tensor
    slots: Tensor
    failure_slots: Tensor
    path_offsets: Tensor

    @classmethod
    def of(cls, arm: Arm, task: Task, model: ClearanceModel) -> "MultiStartIk":
        solver = IkIteration.of(arm, task, model)
        seeds = IkSeeds.of(arm, lambda met: task.features(task.goal_of(met)), task.ik_seeds)
        # A slow joint's radian costs more, as it takes longer.
        speeds = arm.limits.velocity / solver.units
        travel_cost = np.sqrt(np.median(speeds) / speeds) / solver.units
        turns = (solver.units == 1) / math.tau
        rates = np.random.default_rng(0).uniform(0.5, 3, len(arm.home))
        counts = (
            np.arange(CANDIDATES),
            np.arange(REMEMBERED_FAILURES),
            np.arange(PATH_SAMPLES) / PATH_SAMPLES,
        )
        return cls(
            solver,
            seeds,
            PathCheck.of(arm),
            *map(float32, (arm.home, travel_cost, turns, rates, *counts)),
        )

    def widths(self, features: int) -> IkState:
        joints, planes = len(self.home), CANDIDATES * self.solver.model.search_size
        return IkState(*[1] * len(IkState._fields))._replace(
            target=joints,
            preferred=joints,
            failed=REMEMBERED_FAILURES * joints,
            visited=REMEMBERED * (features + joints),
            candidates=CANDIDATES * joints,
            blockage=CANDIDATES,
            planes=planes,
        )

    def restarted(
        self, state: IkState, restart: Tensor, problem: IkProblem, move: Tensor
    ) -> IkState:
        """Begin anew in the rows that `restart` marks, for a goal that is `move` reaches off.

        A goal that was met lately is met in the same way, so that every lap is like the last. For
        another, the spare joints are drawn towards home, so that they do not wander off.
        """
        xp, task, start = namespace(move), self.solver.task, problem.position
        known, solution = recalled(state.visited, task.features(problem.goal), len(self.home))
        known = known & (length((solution - start) / self.solver.units) < DETOUR * move + LOYALTY)
        homing = task.homing * to_unit_range(move * (1 / FULL_MOVE))
        preferred = xp.where(known, solution, start + homing * (self.home - start))
        kept, counts = 1 - as_float(restart), ("found", "resting", "slot", "iteration", "failures")
        return state._replace(
            target=xp.where(restart, xp.where(known, solution, start), state.target),
            preferred=xp.where(restart, preferred, state.preferred),
            recalled=xp.where(restart, as_float(known), state.recalled),
            **{name: getattr(state, name) * kept for name in counts},
        )

    def abandoned(self, state: IkState, stalled: Tensor) -> IkState:
        """Look for a solution unlike the target, in the rows that `stalled` marks."""
        xp = namespace(stalled)
        failed = xp.concat([state.target, state.failed[:, : -len(self.home)]], axis=1)
        return state._replace(
            failed=xp.where(stalled, failed, state.failed),
            failures=state.failures + as_float(stalled),
        )

    def searched(self, state: IkState, problem: IkProblem, woken: Tensor) -> IkState:
        """One more iteration, unless the search rests and has not been `woken` (batch, 1)."""
        return on_rows(woken | (state.resting < 0.5), self._iterated, state, state, problem)

    def _iterated(self, state: IkState, problem: IkProblem) -> IkState:
        xp, task, joints = namespace(state.target), self.solver.task, len(self.home)
        phase = state.iteration - ROUND * xp.floor(state.iteration / ROUND)
        chosen = as_float(state.slot == self.slots)
        found = self._stepped(state, problem, phase, chosen)
        error, tightness, cramping = (xp.reshape(each, (-1, CANDIDATES)) for each in found[1:4])
        candidates = xp.reshape(found.configuration, (-1, CANDIDATES, joints))

        # A goal that moves is a tick ahead of every candidate.
        excess = (error - 2 * problem.drift) * (task.reach / task.tolerance)
        collides, guessing = as_float(tightness > 1), state.iteration < ROUND - 1
        faults = INEXACT_COST * to_unit_range(excess - EXACT) + COLLISION_COST * collides
        likeness = self._likeness_to_failed(candidates, state)
        blockage = self._blockage(candidates, state, problem, phase, chosen)
        way = (candidates - problem.position[:, None]) * self.travel_cost
        cost = xp.linalg.vector_norm(way, axis=2) + ERROR_COST * error + FAILED_COST * likeness
        cost = (
            cost
            + TIGHT_COST * tightness * tightness * as_float(phase >= WARM_UP)
            + BLOCKED_COST * xp.sqrt(blockage)
        )
        cost = (
            cost
            + xp.where(guessing, 0.0, faults)
            - chosen * (LOYALTY + state.recalled * RECALLED_LOYALTY)
        )
        cost = cost + TIGHT_COST * cramping
        slot = xp.where(
            problem.pinned | (guessing & (state.recalled > 0)),
            state.slot,
            as_float(xp.argmin(cost, axis=1)[:, None]),
        )

        facts = xp.stack([error, excess, collides, likeness], axis=2)
        best = (as_float(slot == self.slots)[:, None] @ xp.concat([facts, candidates], axis=2))[
            :, 0
        ]
        error, excess, collides, likeness = (best[:, i : i + 1] for i in range(4))
        close = as_float((excess < CLOSE) | problem.pinned)
        is_found = close * (1 - collides)
        settled = (
            (phase > ROUND - 1.5) & (excess < EXACT) & (likeness < 0.3) & (problem.drift < 1e-5)
        )
        iteration = xp.where(state.iteration < MAX_ITERATION - 1, state.iteration + 1, ROUND)
        target, resting = (
            xp.where(problem.pinned, state.target, best[:, 4:]),
            is_found * as_float(settled),
        )
        is_new = (resting > state.resting) & ~problem.pinned
        return state._replace(
            target=target,
            visited=remembered(state.visited, task.features(problem.goal), target, is_new),
            error=error,
            found=is_found,
            usable=xp.where(guessing, as_float(error < PROMISING), is_found),
            collides=close * collides,
            resting=resting,
            pinned=as_float(problem.pinned),
            slot=slot,
            iteration=iteration,
            candidates=xp.reshape(candidates, (-1, CANDIDATES * joints)),
            blockage=blockage,
            planes=xp.reshape(found.planes, (-1, int(state.planes.shape[1]))),
        )

    def _stepped(
        self, state: IkState, problem: IkProblem, phase: Tensor, chosen: Tensor
    ) -> Iterate:
        """Every candidate's iteration, a row each. All but the target begin a round at a seed."""
        xp, joints = namespace(phase), len(self.home)
        wander = xp.sin(xp.floor(state.iteration / ROUND) * self.wander_rates)
        around = problem.position + wander * (WANDER * self.solver.units)
        features = self.solver.task.features(problem.goal)
        candidates = on_rows(phase < 0.5, self._seeded, state.candidates, features, around)
        candidates = xp.reshape(candidates, (-1, CANDIDATES, joints))
        candidates = xp.where(chosen[:, :, None] > 0, state.target[:, None], candidates)

        # A solution that is in use, or was a lap ago, must stay one.
        first_round = as_float(state.iteration < ROUND)
        in_use = chosen * (1 - state.collides) * xp.maximum(1 - first_round, state.recalled)
        shaping = as_float(phase < ROUND - POLISH)
        pull = (state.preferred[:, None] - candidates) * (PULL * shaping * first_round)[:, :, None]
        gentle = GENTLE_PUSH * (1 - first_round)
        push = shaping * as_float(phase >= WARM_UP) * (PUSH + in_use * (gentle - PUSH))

        return self.solver.step(
            xp.reshape(candidates, (-1, joints)),
            {name: _repeated(values, CANDIDATES) for name, values in problem.goal.items()},
            _repeated(problem.obstacles, CANDIDATES),
            xp.reshape(
                state.planes * as_float(state.iteration > 0), (-1, self.solver.model.search_size)
            ),
            xp.reshape(pull, (-1, joints)),
            xp.reshape(push, (-1, 1)),
        )

    def _blockage(
        self, candidates: Tensor, state: IkState, problem: IkProblem, phase: Tensor, chosen: Tensor
    ) -> Tensor:
        """The deepest overlap seen on the way to each candidate in this round, (batch, CANDIDATES).

        Each iteration tries other points, which the golden ratio spreads evenly.
        """
        xp, start = namespace(phase), problem.position[:, None, None]
        fractions = 0.3 + 0.618 / PATH_SAMPLES * phase + self.path_offsets
        fractions = (fractions - xp.floor(fractions))[:, None, :, None]
        points = xp.reshape(
            start + fractions * (candidates[:, :, None] - start), (-1, len(self.home))
        )
        depth = self.paths.depth(points, _repeated(problem.obstacles, CANDIDATES * PATH_SAMPLES))
        depth = xp.max(xp.reshape(depth, (-1, CANDIDATES, PATH_SAMPLES)), axis=2)
        # In its first iterations, a candidate is still far from where it will end.
        kept = state.blockage * as_float((phase > 1.5) | ((chosen > 0) & (state.iteration > 1.5)))
        return xp.maximum(depth * (1 / self.solver.task.reach), kept)

    def _seeded(self, features: Tensor, around: Tensor) -> Tensor:
        """Of a joint's angles that lie whole turns apart, each seed takes the nearest."""
        xp, solver = namespace(around), self.solver
        seeds = self.seeds.nearest(features, around, CANDIDATES)
        turned = seeds - math.tau * xp.round((seeds - around[:, None]) * self.turns)
        seeds = xp.where((solver.lower < turned) & (turned < solver.upper), turned, seeds)
        return xp.reshape(seeds, (-1, CANDIDATES * len(self.home)))

    def _likeness_to_failed(self, candidates: Tensor, state: IkState) -> Tensor:
        """1 at a failed target, fading with the distance from it, (batch, CANDIDATES)."""
        xp = namespace(candidates)
        failed = xp.reshape(state.failed, (-1, 1, REMEMBERED_FAILURES, len(self.home)))
        apart = (candidates[:, :, None] - failed) / (FAILED_RADIUS * self.solver.units)
        counted = as_float(self.failure_slots < state.failures)[:, None]
        return xp.sum(xp.exp(-xp.sum(apart * apart, axis=3)) * counted, axis=2)


def _repeated(values: Tensor, count: int) -> Tensor:
    """Each row of `values`, `count` times in a row."""
    xp, shape = namespace(values), [int(size) for size in values.shape[1:]]
    return xp.reshape(xp.concat(count * [values], axis=1), (-1, *shape)) if all(shape) else values
