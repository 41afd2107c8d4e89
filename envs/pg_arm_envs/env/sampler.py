"""Starts and goals: fresh ones over the joints' whole range, or those of past failures."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_envs.build.configurations import ConfigurationSampler
from pg_arm_envs.env.drawn_scenes import DrawnScenes
from pg_arm_envs.env.scene import SphereSampler
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.checker import CollisionChecker
from pg_arm_envs.tasks.protocol import EpisodeSpecs, Goal, Task

REMEMBERED_FAILURES = 512
ORIENTED = 0.8  # of the goals in a scene; the others are points
MAX_REDRAWS = 100
POOL, POOL_USES = 512, 8  # free poses kept for reuse, and how often each serves on average


class SceneSource(Protocol):
    """Draws `start`, `solution`, `shapes` (count, rows, 11) and `carried`."""

    @property
    def rows(self) -> int: ...

    def draw(
        self, rng: np.random.Generator, count: int, starts: Array | None = None
    ) -> EpisodeSpecs: ...


class EpisodeSampler:
    """The episodes of `task`, each with its `start`.

    Args:
        max_obstacles: How many spheres the file takes; 0 for none.
        span: Draw poses from this middle share of each joint's range.
        replay_share: The share of episodes that repeat a failed one.
        reusing: Draw most poses from recent ones, as finding a free one is slow.
        scenes: Makes the source of the task `scene`'s episodes.
        shapes: How many rows their scenes are filled up to; by default, those of the source.
    """

    def __init__(
        self,
        arm: Arm,
        task: Task,
        max_obstacles: int = 0,
        span: float = 1.0,
        replay_share: float = 0.0,
        reusing: bool = False,
        scenes: Callable[[Arm, ConfigurationSampler], SceneSource] = DrawnScenes,
        shapes: int = 0,
    ) -> None:
        self.arm, self.task, self.max_obstacles = arm, task, max_obstacles
        self._spheres = SphereSampler(arm, max_obstacles) if max_obstacles else None
        if max_obstacles and task.moving:
            raise PgArmError("A goal that moves cannot be trained among obstacles.")
        self._replay_share, self._reusing = replay_share, reusing
        clearance = CollisionChecker(arm.rig, arm.ignored_pairs, arm.snug_pairs)
        lower, upper = arm.limits.lower, arm.limits.upper
        margin = (1 - span) / 2 * (upper - lower)
        self.poses = ConfigurationSampler(
            clearance, task.kinematics, lower + margin, upper - margin
        )
        self._scenes = scenes(arm, self.poses) if task.among_shapes else None
        self.shapes = max(shapes, self._scenes.rows) if self._scenes else 0
        self._pool = np.zeros((0, len(lower)))
        self.example = self.fresh(np.random.default_rng(0), 1)
        self._failures = rows_of(self.example, slice(0))

    def fresh(
        self, rng: np.random.Generator, count: int, fixed: EpisodeSpecs | None = None
    ) -> EpisodeSpecs:
        """`count` new episodes. What is drawn for them allows for the parts that are `fixed`."""
        fixed = fixed or {}
        specs = self._fresh(rng, count, fixed)
        if not (self._spheres and "obstacles" in fixed):
            return specs
        for _ in range(MAX_REDRAWS):
            ends = ["start", *["solution"] * ("goal_position" not in fixed)]
            rooms = [self._spheres.room(specs[end], specs["obstacles"]).min(axis=1) for end in ends]
            if not len(rows := np.flatnonzero(np.min(rooms, axis=0) < 0)):
                return specs
            for name, column in self._fresh(rng, len(rows), rows_of(fixed, rows)).items():
                specs[name][rows] = column
        raise PgArmError("The obstacles given leave the arm no room at its start, or at any goal.")

    def goals_from(
        self, rng: np.random.Generator, starts: Array, fixed: EpisodeSpecs | None = None
    ) -> EpisodeSpecs:
        """A goal, and any spheres, for each of `starts`."""
        fixed = fixed or {}
        if self._scenes:
            specs = self._in_scenes(rng, len(starts), fixed | {"start": starts})
            return {name: column for name, column in specs.items() if name != "start"}
        specs = self.task.draw(self, rng, starts) | fixed
        if self._spheres and "obstacles" not in fixed:
            specs["obstacles"] = self._spheres.draw(rng, starts, specs)
        return {name: float32(column) for name, column in specs.items() if name != "start"}

    def draw(self, rng: np.random.Generator, count: int) -> tuple[EpisodeSpecs, Array]:
        """`count` episodes, and which of them repeat a failure."""
        failures = len(self._failures["start"])
        repeats = int(rng.binomial(count, self._replay_share)) if failures else 0
        repeated = rows_of(self._failures, rng.integers(max(failures, 1), size=repeats))
        order = rng.permutation(count)
        specs = joined(repeated, self.fresh(rng, count - repeats)) if repeats < count else repeated
        return rows_of(specs, order), order < repeats

    def forget_poses(self) -> None:
        """So that the next fresh episodes depend on the next random numbers alone."""
        self._pool = self._pool[:0]

    def remember(self, failed: EpisodeSpecs) -> None:
        if self._replay_share:
            failures = joined(self._failures, failed)
            self._failures = rows_of(failures, slice(-REMEMBERED_FAILURES, None))

    def goal_poses(self, rng: np.random.Generator, count: int) -> Array:
        """Free poses, with the tool in the cell's goal region if there is one."""
        if self.arm.goal_poses is None:
            return self._free_poses(rng, count)
        return np.asarray(rng.choice(self.arm.goal_poses, count))

    def checked_starts(self, starts: ArrayLike) -> Array:
        """A user's start or starts, (count, joints), if they are within range and free."""
        array, limits = np.array(starts, float, ndmin=2), self.arm.limits
        fits = array.shape[1:] == limits.lower.shape
        if not (fits and np.all((limits.lower <= array) & (array <= limits.upper))):
            raise PgArmError(
                f"A start must lie from {limits.lower} to {limits.upper}; got {array}."
            )
        if not self.poses.clearance.is_free(array, margin=0).all():
            raise PgArmError(f"The arm collides at the start {array.squeeze()}.")
        return array

    def snapshot(self) -> dict[str, Any]:
        return {"failures": self._failures, "pool": self._pool}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._failures, self._pool = snapshot["failures"], snapshot["pool"]

    def close(self) -> None:
        self.poses.clearance.close()

    def _fresh(self, rng: np.random.Generator, count: int, fixed: EpisodeSpecs) -> EpisodeSpecs:
        if self._scenes:
            return self._in_scenes(rng, count, fixed)
        starts = fixed["start"] if "start" in fixed else self._free_poses(rng, count)
        return {"start": starts} | self.goals_from(rng, starts, fixed)

    def _in_scenes(self, rng: np.random.Generator, count: int, fixed: EpisodeSpecs) -> EpisodeSpecs:
        assert self._scenes
        specs = self._scenes.draw(rng, count, fixed.get("start"))
        goal = self.task.goal_of(self.task.kinematics.forward(float32(specs["solution"])))
        goal["goal_orientation"] *= rng.random((count, 1)) < ORIENTED
        specs = goal | specs
        if "goal_position" in fixed:  # Generated shapes were built round another goal.
            generated = ("shapes", "carried") * isinstance(self._scenes, DrawnScenes)
            specs |= {name: 0 * specs[name] for name in ("goal_orientation", *generated)}
        specs |= fixed
        unused = self.shapes - specs["shapes"].shape[1]
        specs["shapes"] = np.pad(specs["shapes"], ((0, 0), (0, unused), (0, 0)))
        return {
            name: column if name == "start" else float32(column) for name, column in specs.items()
        }

    def _free_poses(self, rng: np.random.Generator, count: int) -> Array:
        needed = math.ceil(count / POOL_USES) if len(self._pool) == POOL else count
        new = self.poses.draw(rng, needed)
        if not self._reusing:
            return new
        self._pool = np.vstack([new, self._pool])[:POOL]
        return rng.permutation(np.vstack([new, rng.choice(self._pool, count - needed)]))


def inputs_at(task: Task, specs: EpisodeSpecs, seconds: Array) -> Goal:
    """The file's inputs at `seconds` (batch,) into the episodes: the goal, and any scene."""
    scene = {name: specs[name] for name in ("obstacles", "shapes", "carried") if name in specs}
    return task.goal_at(specs, seconds) | scene


def rows_of(specs: EpisodeSpecs, rows: Array | slice) -> EpisodeSpecs:
    return {name: column[rows] for name, column in specs.items()}


def joined(*parts: EpisodeSpecs) -> EpisodeSpecs:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
