"""Playing a trial's episodes in stock physics."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pg_arm.evaluation.grouping import GroupingController
from pg_arm.evaluation.scene_choice import scene_to_score_in
from pg_arm.evaluation.settings import EvalSettings
from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.scene import Scene
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.env.closed_loop import ClosedLoop, ControllerLike, task_of
from pg_arm_envs.env.sampler import EpisodeSampler, inputs_at
from pg_arm_envs.env.scene_sources import scene_source
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.parallel.blas import one_blas_thread
from pg_arm_envs.parallel.pool import WorkerPool
from pg_arm_envs.settings import Disturbances, EnvSettings
from pg_arm_envs.tasks.protocol import EpisodeSpecs, Task, TaskChoice

EPISODE_SECONDS, SCENE_SECONDS = 6, 8  # A way round shapes takes longer.
BATCH, MIN_BATCH = 64, 16  # episodes; below the second, a core of its own is not worth starting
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
    scene: Scene | None = None

    @classmethod
    def of(
        cls,
        controller: Controller,
        arm: Arm,
        trial: EvalSettings,
        workers: int = 1,
        task: TaskChoice | None = None,
    ) -> "Evaluator":
        chosen = task_of(controller, arm, task)
        scene = scene_to_score_in(controller.file, chosen, trial.scene)
        return cls(controller, arm, chosen, trial, workers, scene)

    @property
    def tolerance(self) -> float:
        return self.trial.tolerance(self.arm, self.controller.tolerance)

    @property
    def seconds(self) -> int:
        return SCENE_SECONDS if self.controller.max_shapes else EPISODE_SECONDS

    @property
    def batches(self) -> int:
        """An even number, so that two cores finish together; but it never depends on `workers`."""
        episodes = self.trial.episodes
        return 2 * math.ceil(episodes / (2 * BATCH)) if episodes >= 2 * MIN_BATCH else 1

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
            max_shapes=self.controller.max_shapes or EnvSettings.max_shapes,
        )
        return ControlLaw.of(self.arm, type(self.task), settings)

    def rollouts(
        self, steering: ControllerLike | None = None, only: int | None = None
    ) -> Iterator[Rollout]:
        """Each batch, or `only` one; by default under the file. The last may hold spares."""
        numbers = range(self.batches) if only is None else [only]
        count = min(self.workers, len(numbers))
        shared = dataclasses.replace(self, workers=self.workers // count)
        players = WorkerPool(Player, count * [(shared, steering)], count)
        with contextlib.closing(players):
            for first in range(0, len(numbers), count):
                turns = [(numbers[n : n + 1],) for n in range(first, first + count)]
                yield from chain.from_iterable(players.call(Player.play, turns))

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

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker opens the file for itself."""
        controller, *others = vars(self).values()
        return _reopened, (controller.file.path, controller.file.digest, controller.engine, *others)


class Player:
    """Plays whole batches, controller and physics, so that a core never waits for another."""

    def __init__(self, evaluator: Evaluator, steering: ControllerLike | None) -> None:
        trial, controller, arm = evaluator.trial, evaluator.controller, evaluator.arm
        disturbances = trial.disturbances()
        if trial.as_trained:
            disturbances = Disturbances(**controller.file.metadata["disturbances"])
        self._evaluator = evaluator
        self._steering = steering or GroupingController(controller.file, controller.engine)
        drawn = (arm, evaluator.task, controller.max_obstacles, trial.span)
        scenes = scene_source(evaluator.scene, controller.max_shapes)
        self._sampler = EpisodeSampler(*drawn, scenes=scenes, shapes=controller.max_shapes)
        simulation = (evaluator.batch_size, disturbances, evaluator.workers, trial.simulator)
        self._closed_loop = ClosedLoop(self._steering, arm, *simulation)

    @one_blas_thread
    def play(self, batches: Sequence[int]) -> list[Rollout]:
        evaluator, rollouts = self._evaluator, []
        for batch in batches:
            rng = np.random.default_rng([evaluator.trial.seed, EVALUATION_STREAM, batch])
            cases = self._sampler.fresh(rng, evaluator.batch_size)
            self._closed_loop.begin(cases["start"], rng)
            rollouts.append(evaluator.played(self._closed_loop, self._steering, cases))
        return rollouts

    def close(self) -> None:
        self._closed_loop.close()
        self._sampler.close()


def _reopened(path: Path, digest: str, engine: str, *others: Any) -> Evaluator:
    controller = Controller(path, engine)
    if controller.file.digest != digest:
        raise PgArmError(f"{path} changed while it was being scored.")
    return Evaluator(controller, *others)
