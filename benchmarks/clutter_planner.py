"""The sampling-based pipeline that users would otherwise run, from a pose goal to joint commands.

Collision-aware inverse kinematics gives the goals, OMPL's RRT-Connect a path, OMPL's simplifier a
shorter and smoother one, and TOPP-RA the quickest timing within the speed and acceleration limits.
It keeps no jerk limit, which favours it.
"""

import time
from typing import NamedTuple

import numpy as np
import toppra
from ompl import base, geometric, util

from clutter_problems import PaddedScene
from pg_arm.evaluation.episodes import breaks_limits
from pg_arm_deploy.limiter import Limits
from pg_arm_envs.kinematics.batch_ik import BatchIk
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.tasks.pose import Pose

PLANNING_SECONDS = 5.0  # of processor time, which leaves 2 s to move and the last one to hold
ATTEMPT_SECONDS = 0.5  # A search that takes longer does better to begin again with more goals.
PADDING = 0.010  # m around the shapes while planning
TIMED_PADDING = 0.006  # m that the spline must keep, as the servos' lag cuts its corners
RESOLUTION, TIMED_RESOLUTION = 0.04, 0.02  # rad between the checks along a motion
# These three and the spacings gave the earliest arrival of the values tried on the Panda.
IK_SEEDS, GOALS, RANGE = 64, 4, 0.4  # a round; the nearest solutions; rad, a step of the trees
WAYPOINT_SPACINGS = (1.2, 0.8, 0.5, 0.3, 0.15, 0.05)  # rad; a wide one is quicker, but strays more
GRID_POINTS = 100  # at least, at which TOPP-RA keeps the limits


class Plan(NamedTuple):
    """`motion` gives joint positions at times since it began; it is None if none was found."""

    planning_seconds: float
    motion: toppra.ParametrizeConstAccel | None

    def commands(self, start: np.ndarray, limits: Limits, hz: int, ticks: int) -> np.ndarray:
        """(ticks, joints). The arm waits for the plan.

        TOPP-RA keeps the limits at its grid points only, so the motion is slowed by the little
        that it takes to keep them at the ticks.
        """
        if self.motion is None:
            return np.tile(start, (ticks, 1))
        times = np.arange(1, ticks + 1) / hz - self.planning_seconds
        for pace in np.geomspace(1, 0.8, 100):
            commands = self.motion((pace * times).clip(0, self.motion.duration))
            commands = commands.clip(limits.lower, limits.upper)
            if not breaks_limits(start[None], commands[:, None], limits, hz).any():
                break
        return commands


class Planner:
    def __init__(self, arm: Arm, seed: int) -> None:
        util.setLogLevel(util.LOG_NONE)
        util.RNG.setSeed(seed + 1)  # OMPL refuses 0.
        self._rng, self._limits = np.random.default_rng(seed), arm.limits
        self._scene, self._timed_scene = PaddedScene(arm, PADDING), PaddedScene(arm, TIMED_PADDING)
        lower, upper, task = arm.limits.lower, arm.limits.upper, Pose.of(arm, 1)
        units = joint_units(arm.description, arm.reach)
        self._ik = BatchIk(task.kinematics, task.residual, units, lower, upper)

        self._joints = joints = len(lower)
        space, bounds = base.RealVectorStateSpace(joints), base.RealVectorBounds(joints)
        bounds.low, bounds.high = lower.tolist(), upper.tolist()
        space.setBounds(bounds)
        self._space = base.SpaceInformation(space)
        is_free = self._scene.is_free
        self._space.setStateValidityChecker(lambda state: is_free(state[0:joints]))
        self._space.setStateValidityCheckingResolution(RESOLUTION / space.getMaximumExtent())
        self._space.setup()

    def plan(self, start: np.ndarray, goal: dict[str, np.ndarray], shapes: np.ndarray) -> Plan:
        """`goal` is the tool's pose, as the file takes it. Loading the scene is not timed."""
        self._scene.arrange(shapes)
        self._timed_scene.arrange(shapes)
        began, solutions, motion = time.process_time(), [], None
        while motion is None and time.process_time() - began < PLANNING_SECONDS:
            solutions += self._free_solutions(start, goal)
            solutions.sort(key=lambda end: np.max(np.abs(end - start) / self._limits.velocity))
            if solutions and (path := self._path(start, solutions[:GOALS])):
                motion = self._timed(path)
        return Plan(time.process_time() - began, motion)

    def _free_solutions(self, start: np.ndarray, goal: dict[str, np.ndarray]) -> list[np.ndarray]:
        """The seeds spread from the start itself to anywhere, so that near solutions are found."""
        anywhere = self._rng.uniform(self._ik.lower, self._ik.upper, (IK_SEEDS, self._joints))
        seeds = start + np.linspace(0, 2, IK_SEEDS).clip(max=1)[:, None] * (anywhere - start)
        goals = {name: np.tile(row, (IK_SEEDS, 1)) for name, row in goal.items()}
        positions, solved = self._ik.solve(seeds, goals)
        return [each for each in positions[solved] if self._scene.is_free(each.tolist())]

    def _path(self, start: np.ndarray, ends: list[np.ndarray]) -> geometric.PathGeometric | None:
        first, lasts = self._state(start), [self._state(end) for end in ends]
        goal = base.GoalStates(self._space)
        for last in lasts:
            if self._space.checkMotion(first, last):
                return geometric.PathGeometric(self._space, first, last)
            goal.addState(last)
        problem, search = base.ProblemDefinition(self._space), geometric.RRTConnect(self._space)
        problem.addStartState(first)
        problem.setGoal(goal)
        search.setProblemDefinition(problem)
        search.setRange(RANGE)
        search.setup()
        deadline = time.process_time() + ATTEMPT_SECONDS
        search.solve(base.PlannerTerminationCondition(lambda: time.process_time() > deadline))
        if not problem.hasExactSolution():
            return None
        path = problem.getSolutionPath()
        geometric.PathSimplifier(self._space, goal).simplifyMax(path)
        return path

    def _timed(self, path: geometric.PathGeometric) -> toppra.ParametrizeConstAccel | None:
        """Along the smoothest spline through the path that stays free and within the limits."""
        corners = np.array([state[0 : self._joints] for state in path.getStates()])
        along = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
        length, limits = max(along[-1], 1e-9), self._limits
        for spacing in WAYPOINT_SPACINGS:
            knots = np.linspace(0, length, 2 + int(length / spacing))
            waypoints = np.transpose([np.interp(knots, along, joint) for joint in corners.T])
            spline = toppra.SplineInterpolator(knots, waypoints)
            checked = spline(np.linspace(0, length, 2 + int(length / TIMED_RESOLUTION)))
            if np.all((limits.lower <= checked) & (checked <= limits.upper)) and all(
                map(self._timed_scene.is_free, checked.tolist())
            ):
                constraints = [
                    toppra.constraint.JointVelocityConstraint(limits.velocity),
                    toppra.constraint.JointAccelerationConstraint(limits.acceleration),
                ]
                grid = np.linspace(0, length, max(GRID_POINTS, 4 * len(knots)))
                return toppra.algorithm.TOPPRA(
                    constraints, spline, grid, parametrizer="ParametrizeConstAccel"
                ).compute_trajectory()
        return None

    def _state(self, position: np.ndarray) -> base.State:
        state = self._space.allocState()
        state[0 : self._joints] = position.tolist()
        return state
