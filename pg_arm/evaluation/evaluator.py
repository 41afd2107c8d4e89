"""Playing a trial's episodes in stock physics."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm.evaluation.settings import EvalSettings
from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.controller import Controller
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.env.closed_loop import ClosedLoop, ControllerLike, task_of
from pg_arm_envs.env.sampler import EpisodeSampler, inputs_at
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import Disturbances, EnvSettings
from pg_arm_envs.tasks.protocol import EpisodeSpecs, Task, TaskChoice

EPISODE_SECONDS, SCENE_SECONDS = 6, 8  # A way round shapes takes longer.
BATCH = 128
EVALUATION_STREAM = 1  # keeps these episodes apart from those that the same seed trained on


class Rollout(NamedTuple):
    """A batch of episodes; all but `cases` is laid out (ticks, episodes, …).

    Attributes:
        error: From the tool to the goal as the tick ends [m]; likewise `angle` [rad].
        gap: The least room that the guard saw [m].
    """

    cases: EpisodeSpecs
    reading: Array
    command: Array
    position: Array
    collided: Array
    error: Array
    angle: Array
    vetoed: Array
    gap: Array


@dataclass(frozen=True)
class Evaluator:
    """Batch `n` of a trial depends on the trial and on `n` alone, so it can be played again."""

    controller: Controller
    arm: Arm
    task: Task
    trial: EvalSettings
    workers: int

    @classmethod
    def of(
        cls,
        controller: Controller,
        arm: Arm,
        trial: EvalSettings,
        workers: int = 1,
        task: TaskChoice | None = None,
    ) -> "Evaluator":
        return cls(controller, arm, task_of(controller, arm, task), trial, workers)

    @property
    def tolerance(self) -> float:
        return self.trial.tolerance(self.arm, self.controller.tolerance)

    @property
    def seconds(self) -> int:
        return SCENE_SECONDS if self.controller.max_shapes else EPISODE_SECONDS

    @property
    def batches(self) -> int:
        return math.ceil(self.trial.episodes / BATCH)

    @property
    def batch_size(self) -> int:
        return math.ceil(self.trial.episodes / self.batches)

    def law(self) -> ControlLaw:
        """The control law around the file's network, with every aid that a network can have."""
        spheres, about = self.controller.max_obstacles, self.controller.file.metadata
        settings = EnvSettings(
            control_hz=self.controller.control_hz,
            guard=about["guard"],
            obstacles=spheres > 0,
            max_obstacles=spheres or EnvSettings.max_obstacles,
        )
        return ControlLaw.of(self.arm, type(self.task), settings)

    def rollouts(
        self, steering: ControllerLike | None = None, only: int | None = None
    ) -> Iterator[Rollout]:
        """Each batch, or `only` one; by default under the file. The last may hold spares."""
        trial, controller = self.trial, self.controller
        disturbances = trial.disturbances()
        if trial.as_trained:
            disturbances = Disturbances(**controller.file.metadata["disturbances"])
        steering, spheres = steering or controller, controller.max_obstacles
        simulation = (self.batch_size, disturbances, self.workers, trial.simulator)
        with (
            contextlib.closing(EpisodeSampler(self.arm, self.task, spheres, trial.span)) as sampler,
            contextlib.closing(ClosedLoop(steering, self.arm, *simulation)) as closed_loop,
        ):
            for batch in range(self.batches) if only is None else [only]:
                rng = np.random.default_rng([trial.seed, EVALUATION_STREAM, batch])
                cases = sampler.fresh(rng, self.batch_size)
                closed_loop.begin(cases["start"], rng)
                yield self.played(closed_loop, steering, cases)

    def played(
        self, closed_loop: ClosedLoop, steering: ControllerLike, cases: EpisodeSpecs
    ) -> Rollout:
        """`cases`, on arms that stand at their starts."""
        hz, rows = self.controller.control_hz, []
        goal = inputs_at(self.task, cases, np.zeros(1))
        for ticks in range(1, self.seconds * hz + 1):
            tick = closed_loop.tick(goal)
            goal = inputs_at(self.task, cases, np.full(1, ticks / hz))
            error, angle = self.task.miss(
                self.task.kinematics.forward(float32(tick.position)), goal
            )
            signals = steering.signals
            rows.append((*tick, error[:, 0], angle[:, 0], signals.vetoed > 0, signals.gap.copy()))
        return Rollout(cases, *map(np.array, zip(*rows, strict=True)))
