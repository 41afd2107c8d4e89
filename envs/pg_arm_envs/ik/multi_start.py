"""Multi-start inverse kinematics, one iteration a tick: which joint angles the arm should go to.

Several candidates iterate side by side, in rounds. The first round looks for the nearest solution,
and later ones look further afield. The search rests once it has a solution that is exact and free.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pg_arm_deploy.base.arrays import (
    Tensor,
    as_float,
    float32,
    map_leaves,
    namespace,
    on_rows,
    split,
    to_unit_range,
)
from pg_arm_envs.collision.clearance import ClearanceModel
from pg_arm_envs.ik.iteration import IkIteration, Iterate
from pg_arm_envs.ik.memory import REMEMBERED, recalled, remembered
from pg_arm_envs.ik.ranking import Ranking
from pg_arm_envs.ik.seeds import IkSeeds, nearest_turns
from pg_arm_envs.ik.state import (
    CANDIDATES,
    REMEMBERED_FAILURES,
    ROUND,
    WARM_UP,
    IkProblem,
    IkState,
    repeated,
)
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import Task

POLISH = 3  # The last iterations of a round only reduce the error.
PULL = 0.7  # of the way to the preferred configuration, an iteration
PUSH, GENTLE_PUSH = 0.3, 0.02  # rad an iteration
FULL_MOVE = 0.25  # reaches; a shorter move is drawn less towards home
LATER_GOAL_WEIGHT = 0.4  # in choosing later seeds, or a branch that is seldom free is never tried
MAX_ITERATION = 100 * ROUND  # after which the count starts again, to stay exact in float32
EXACT, CLOSE = 0.2, 2.0  # tolerances of error: the search rests, and a solution is worth going to
UNLIKE, STILL = 0.3, 1e-5  # It rests only at so little likeness to a failure, and drift [reaches].
PROMISING = 0.3  # reaches of error, within which the arm sets off before the first round ends
INEXACT_COST, COLLISION_COST = 20.0, 30.0  # rad, more than any way; once the first round has ended
LOYALTY = 0.3  # rad, by which another must beat the chosen one, so that the arm does not waver
RECALLED_LOYALTY = 1.0  # rad more, for a solution that was used a lap ago
DETOUR = 6.0  # rad for each reach of a move; a remembered solution further off is not used
FAR_SOLUTION, CHOOSY_ROUNDS = 2.5, 3  # rad; among shapes, a nearer one is sought for so long
COUNTS = ("found", "met", "resting", "slot", "iteration", "failures")  # zeros for a new goal


@dataclass(frozen=True)
class MultiStartIk:
    solver: IkIteration
    seeds: IkSeeds
    ranking: Ranking
    home: Tensor
    spread_rates: Tensor
    slots: Tensor

    @classmethod
    def of(cls, arm: Arm, task: Task, model: ClearanceModel) -> "MultiStartIk":
        solver = IkIteration.of(arm, task, model)
        seeds = IkSeeds.of(arm, lambda met: task.features(task.goal_of(met)), task.ik_seeds)
        rates = np.random.default_rng(0).uniform(0.2, 0.8, (CANDIDATES, len(arm.home)))
        constants = (arm.home, rates, np.arange(CANDIDATES))
        return cls(solver, seeds, Ranking.of(arm), *map(float32, constants))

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
        """Begin anew in the rows that `restart` marks, for a goal that is `move` reaches off."""
        kept = {name: getattr(state, name) for name in ("target", "preferred", "recalled", *COUNTS)}
        return state._replace(**on_rows(restart, self._begun, kept, state.visited, problem, move))

    def told(self, state: IkState, solution: Tensor) -> IkState:
        """As if `solution` had been found, which saves training the search."""
        found, usable, resting, iteration = (0 * state.found + n for n in (1, 1, 1, ROUND))
        return state._replace(
            target=solution, found=found, usable=usable, resting=resting, iteration=iteration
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

    def _begun(self, visited: Tensor, problem: IkProblem, move: Tensor) -> dict[str, Tensor]:
        """A goal that was met lately is met in the same way, so that every lap is like the last.
        For another, the spare joints are drawn towards home, so that they do not wander off."""
        xp, task, start = namespace(move), self.solver.task, problem.position
        known, solution = recalled(visited, task.features(problem.goal), len(self.home))
        known = known & (length((solution - start) / self.solver.units) < DETOUR * move + LOYALTY)
        homing = task.homing * to_unit_range(move * (1 / FULL_MOVE))
        return {
            "target": xp.where(known, solution, start),
            "preferred": xp.where(known, solution, start + homing * (self.home - start)),
            "recalled": as_float(known),
            **{name: 0 * move for name in COUNTS},  # noqa: C420 (an array each)
        }

    def _iterated(self, state: IkState, problem: IkProblem) -> IkState:
        xp, task, ranking = namespace(state.target), self.solver.task, self.ranking
        phase = state.iteration - ROUND * xp.floor(state.iteration / ROUND)
        chosen, guessing = as_float(state.slot == self.slots), state.iteration < ROUND - 1
        found = self._stepped(state, problem, phase, chosen)
        candidates, collides = found.configuration, as_float(found.tightness > 1)
        # A goal that moves is a tick ahead of every candidate.
        excess = (found.error - 2 * problem.drift) * (task.reach / task.tolerance)

        likeness = ranking.likeness_to_failed(candidates, state)
        blockage = ranking.blockage(candidates, state, problem, phase, chosen)
        faults = INEXACT_COST * to_unit_range(excess - EXACT) + COLLISION_COST * collides
        loyalty = chosen * (LOYALTY + state.recalled * RECALLED_LOYALTY)
        cost = ranking.cost(found, problem.position, likeness, blockage, phase)
        cheapest = xp.argmin(cost + xp.where(guessing, 0.0, faults) - loyalty, axis=1)
        is_fixed = problem.pinned | (guessing & (state.recalled > 0))
        slot = xp.where(is_fixed, state.slot, as_float(cheapest[:, None]))

        met = xp.maximum(state.met, xp.max(as_float(excess < CLOSE), axis=1, keepdims=True))
        facts = xp.stack([found.error, excess, collides, likeness], axis=2)
        best = as_float(slot == self.slots)[:, None] @ xp.concat([facts, candidates], axis=2)
        error, excess, collides, likeness, target = split(
            best[:, 0], [1, 1, 1, 1, len(self.home)], 1
        )
        target = xp.where(problem.pinned, state.target, target)
        close = as_float((excess < CLOSE) | problem.pinned)
        is_found, is_final = close * (1 - collides), (excess < EXACT) & (likeness < UNLIKE)
        resting = is_found * as_float((phase > ROUND - 1.5) & is_final & (problem.drift < STILL))
        is_far = length((target - problem.position) / self.solver.units) > FAR_SOLUTION
        resting = resting * as_float(
            ~(problem.choosy & is_far & (state.iteration < CHOOSY_ROUNDS * ROUND))
        )
        is_new = (resting > state.resting) & ~problem.pinned
        return state._replace(
            target=target,
            visited=remembered(state.visited, task.features(problem.goal), target, is_new),
            error=error,
            found=is_found,
            usable=xp.where(guessing, as_float(error < PROMISING), is_found),
            collides=close * collides,
            met=met,
            resting=resting,
            pinned=as_float(problem.pinned),
            slot=slot,
            iteration=xp.where(state.iteration < MAX_ITERATION - 1, state.iteration + 1, ROUND),
            candidates=xp.reshape(candidates, (-1, CANDIDATES * len(self.home))),
            blockage=blockage,
            planes=found.planes,
        )

    def _stepped(
        self, state: IkState, problem: IkProblem, phase: Tensor, chosen: Tensor
    ) -> Iterate:
        """Every candidate's iteration, a row an arm. All but the target begin a round at a seed."""
        xp, joints = namespace(phase), len(self.home)
        features = self.solver.task.features(problem.goal)
        given = (features, problem.position, xp.floor(state.iteration / ROUND))
        candidates = on_rows(phase < 0.5, self._seeded, state.candidates, *given)
        candidates = xp.reshape(candidates, (-1, CANDIDATES, joints))
        candidates = xp.where(chosen[:, :, None] > 0, state.target[:, None], candidates)

        # A solution that is in use, or was a lap ago, must stay one.
        first_round = as_float(state.iteration < ROUND)
        in_use = chosen * (1 - state.collides) * xp.maximum(1 - first_round, state.recalled)
        shaping = as_float(phase < ROUND - POLISH)
        pull = (state.preferred[:, None] - candidates) * (PULL * shaping * first_round)[:, :, None]
        gentle = GENTLE_PUSH * (1 - first_round)
        push = shaping * as_float(phase >= WARM_UP) * (PUSH + in_use * (gentle - PUSH))

        planes = state.planes * as_float(state.iteration > 0)
        for_each = partial(repeated, count=CANDIDATES)
        found = self.solver.step(
            xp.reshape(candidates, (-1, joints)),
            map_leaves(for_each, problem.goal),
            map_leaves(for_each, problem.scenery),
            xp.reshape(planes, (-1, self.solver.model.search_size)),
            xp.reshape(pull, (-1, joints)),
            xp.reshape(push, (-1, 1)),
        )
        shapes = ((CANDIDATES, joints), *3 * [(CANDIDATES,)], (int(planes.shape[1]),))
        return Iterate(
            *(xp.reshape(x, (-1, *shape)) for x, shape in zip(found, shapes, strict=True))
        )

    def _seeded(self, features: Tensor, position: Tensor, rounds: Tensor) -> Tensor:
        """The first round's seeds lie near the arm. Later ones lie each near a point of its own,
        and those points spread evenly over the joints' range."""
        xp, solver, is_first = namespace(position), self.solver, rounds < 0.5
        shares = rounds[:, :, None] * self.spread_rates
        anywhere = solver.lower + (solver.upper - solver.lower) * (shares - xp.floor(shares))
        around = xp.where(is_first[:, :, None], position[:, None], anywhere)
        weight = xp.where(is_first, 1.0, 0 * rounds + LATER_GOAL_WEIGHT)
        seeds, near = self.seeds.nearest(features, around, weight), (around + position[:, None]) / 2
        seeds = nearest_turns(seeds, near, solver.units, solver.lower, solver.upper)
        return xp.reshape(seeds, (-1, CANDIDATES * len(self.home)))
