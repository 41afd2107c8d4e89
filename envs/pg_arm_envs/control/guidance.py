"""Guidance: which joint angles to go to, when to try others, and when to give the goal up."""

from dataclasses import dataclass
from typing import NamedTuple

from pg_arm_deploy.base.arrays import Tensor, as_float, between, namespace
from pg_arm_envs.collision.clearance import ClearanceModel
from pg_arm_envs.control.request import Request
from pg_arm_envs.control.stall import StallDetector, StallState
from pg_arm_envs.ik.multi_start import MultiStartIk
from pg_arm_envs.ik.state import ROUND, IkProblem, IkState
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import Task

NEW_REQUEST = 0.002  # of any input, in its own unit; a camera's noise is less
ROUNDING = 1e-6
JUMP = 0.06  # reaches in a tick; the solution follows a goal that moves less
SEARCH_SECONDS = 0.85  # with no free solution, after which the goal is called blocked
SCENE_SEARCH_SECONDS = 2.0  # as few solutions are free in a shelf
MAX_STALLS = 5  # each on the way to another solution, if there is one
AT_JOINTS = 0.005  # rad from joint angles that were given
FOLLOWING = 0.1  # rad from the solution, within which the arm is with a goal that moves


class GuidanceState(NamedTuple):
    """Zeros at first.

    Attributes:
        features: Of the last tick's goal.
        drift: How far the goal has lately moved in a tick, (batch, 1) [reaches].
        last_request: All of the last tick's inputs but the reading, side by side.
        request: Those for which stalls are counted.
        stalls: Since that request, (batch, 1).
        unsolved: For how many ticks of it there has been no free solution, (batch, 1).
    """

    features: Tensor
    drift: Tensor
    last_request: Tensor
    request: Tensor
    stalls: Tensor
    unsolved: Tensor
    stall: StallState
    ik: IkState


class Verdict(NamedTuple):
    """Whether the goal is given up, and whether that is for want of a solution, each (batch, 1)."""

    blocked: Tensor
    unsolved: Tensor


class SceneNews(NamedTuple):
    """What guidance is told of a scene, each (batch, 1).

    Attributes:
        cluttered: Whether it has any shape.
        changed: Whether it differs from the last tick's; `rearranged`, so much that a goal which
            was given up is worth another try.
        evading: Whether the arm is keeping out of a shape's path, and so owes no progress.
        detour: By how much the way through the goal's door is longer [joint units].
        solution: What stands in for the search in training, (batch, joints); or None.
    """

    cluttered: Tensor
    changed: Tensor
    rearranged: Tensor
    evading: Tensor
    detour: Tensor
    solution: Tensor | None


@dataclass(frozen=True)
class Guidance:
    ik: MultiStartIk
    detector: StallDetector
    search_ticks: float

    @classmethod
    def of(cls, arm: Arm, task: Task, model: ClearanceModel) -> "Guidance":
        ik, hz = MultiStartIk.of(arm, task, model), task.control_hz
        seconds = SCENE_SEARCH_SECONDS if task.among_shapes else SEARCH_SECONDS
        return cls(ik, StallDetector.of(arm, hz, task.among_shapes), max(seconds * hz, 1.5 * ROUND))

    def widths(self, features: int, request: int) -> GuidanceState:
        solution = self.ik.widths(features)
        return GuidanceState(features, 1, request, request, 1, 1, StallState(2, 1), solution)

    def updated(
        self,
        state: GuidanceState,
        request: Request,
        position: Tensor,
        error: Tensor,
        first: Tensor,
        news: SceneNews | None,
    ) -> tuple[GuidanceState, Tensor]:
        """The next state, and whether the request is new, (batch, 1).

        Args:
            error: The task's, at `position`, (batch, 1) [reaches].
            first: Marks the arms that are at their first tick, (batch, 1).
        """
        xp, ik, task = namespace(position), self.ik, self.ik.solver.task
        features = task.features(request.goal)
        moved = length(features - state.features)
        is_new = first | (_change(request.inputs, state.request) > NEW_REQUEST)
        kept = 1 - as_float(is_new)

        # The solution follows a goal that keeps moving. Any other new goal gets a new search.
        pinned = request.straight | request.to_joints
        apart = pinned | (state.ik.pinned > 0) | ((state.ik.resting > 0) & (moved > 0))
        restart = first | (moved > JUMP) | (is_new & apart)
        drift = xp.where(restart, 0.0, xp.maximum(moved, state.drift / 2))
        choosy = news.cluttered & ~pinned if news else pinned & ~pinned
        problem = IkProblem(position, request.goal, request.scenery, drift, pinned, choosy)
        told = news.solution if news else None
        if told is None:
            solution = ik.restarted(state.ik, restart, problem, error)
        else:
            solution = ik.told(state.ik, told)
        given = xp.where(
            request.to_joints, between(request.joints, ik.solver.lower, ik.solver.upper), position
        )
        solution = solution._replace(target=xp.where(pinned, given, solution.target))

        way = length((solution.target - position) / ik.solver.units)
        there = (error < task.tolerance / (2 * task.reach)) & ~(
            request.to_joints & (way > AT_JOINTS)
        )
        following = is_new & ((way < FOLLOWING) | (moved <= 0))
        searching = ((solution.usable < 0.5) | (solution.iteration < ROUND)) & ~request.straight
        excused = restart | there | following | searching
        woken, left = _change(request.inputs, state.last_request) > ROUNDING, way
        if news:
            woken, excused, left = woken | news.changed, excused | news.evading, way + news.detour
            kept = kept * as_float(~(news.rearranged | news.evading))
        distances = xp.concat([left, error], axis=1) + 1e-9
        stalled, stall = self.detector.updated(state.stall, distances, excused, request)
        stalls = (state.stalls + as_float(stalled)) * kept

        if told is None:
            solution = ik.searched(ik.abandoned(solution, stalled), problem, woken | stalled)
        # Turning to another solution is neither progress nor a setback.
        further = length((solution.target - position) / ik.solver.units) - way
        stall = stall._replace(
            best=stall.best + xp.concat([further, 0 * further], axis=1) * as_float(~stalled)
        )
        unsolved = (state.unsolved * kept + 1) * (1 - solution.found)
        counted = xp.where(is_new, request.inputs, state.request)
        known = (features, drift, request.inputs, counted, stalls, unsolved, stall, solution)
        return GuidanceState(*known), is_new

    def verdict(self, state: GuidanceState, straight: Tensor) -> Verdict:
        stuck = state.stalls > namespace(straight).where(straight, 0.5, MAX_STALLS - 0.5)
        unsolved = (state.unsolved > self.search_ticks) & ~straight
        return Verdict(unsolved | stuck, unsolved)


def _change(values: Tensor, last: Tensor) -> Tensor:
    xp = namespace(values)
    return xp.max(xp.abs(values - last), axis=1, keepdims=True)
