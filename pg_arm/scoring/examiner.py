"""Playing a trial's episodes in stock physics."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pg_arm.scoring.trial import Trial
from pg_arm_deploy.arrays import Array, float32
from pg_arm_deploy.controller import Controller
from pg_arm_envs.arm import Arm
from pg_arm_envs.control.kinematics import Kinematics
from pg_arm_envs.control.task import Cases, choose_task
from pg_arm_envs.draws import Draws
from pg_arm_envs.playback import Playback, Steering
from pg_arm_envs.settings import Disturbances

EPISODE_SECONDS = 6
BATCH = 128
EVALUATION_STREAM = 1  # keeps these episodes apart from those that the same seed trained on


class Record(NamedTuple):
    """A batch of episodes; all but `cases` is laid out (ticks, episodes, …).

    Attributes:
        error: From the tool to the goal as the tick ends [m]; likewise `angle` [rad].
        gap: The least room that the guard saw [m].
    """

    cases: Cases
    reading: Array
    command: Array
    position: Array
    collided: Array
    error: Array
    angle: Array
    vetoed: Array
    gap: Array


class Examiner:
    """Batch `n` of a trial depends on the trial and on `n` alone, so it can be played again."""

    def __init__(self, controller: Controller, arm: Arm, trial: Trial, workers: int = 1) -> None:
        self.controller, self.arm, self.trial, self.workers = controller, arm, trial, workers
        self.task = choose_task(controller.task).of(arm, controller.control_hz)
        self.tolerance = 1e-3 * trial.tolerance_mm if trial.tolerance_mm else self.task.tolerance
        self.batches = -(-trial.episodes // BATCH)
        self.batch_size = -(-trial.episodes // self.batches)
        self._kinematics = Kinematics.of(arm.description)

    def records(
        self, steering: Steering | None = None, only: int | None = None
    ) -> Iterator[Record]:
        """Each batch, or `only` one; by default under the file. The last may hold spares."""
        trial, controller = self.trial, self.controller
        disturbances = trial.disturbances()
        if trial.as_trained:
            disturbances = Disturbances(**controller.file.metadata["disturbances"])
        spheres = controller.goal_shapes.get("obstacles", (0,))[0]
        steering = steering or controller
        simulation = (self.batch_size, disturbances, self.workers, trial.simulator)
        with (
            contextlib.closing(Draws(self.arm, self.task, spheres, trial.span)) as draws,
            contextlib.closing(Playback(steering, self.arm, *simulation)) as playback,
        ):
            for batch in range(self.batches) if only is None else [only]:
                rng = np.random.default_rng([trial.seed, EVALUATION_STREAM, batch])
                cases = draws.fresh(rng, self.batch_size)
                playback.begin(cases["start"], rng)
                yield self._played(playback, steering, cases)

    def _played(self, playback: Playback, steering: Steering, cases: Cases) -> Record:
        hz, rows = self.controller.control_hz, []
        goal = self.task.goal_at(cases, np.zeros(1))
        for ticks in range(1, EPISODE_SECONDS * hz + 1):
            tick = playback.tick(goal)
            goal = self.task.goal_at(cases, np.full(1, ticks / hz))
            error, angle = self.task.miss(self._kinematics.posture(float32(tick.position)), goal)
            signals = steering.signals
            rows.append((*tick, error[:, 0], angle[:, 0], signals.vetoed > 0, signals.gap.copy()))
        return Record(cases, *map(np.array, zip(*rows, strict=True)))
