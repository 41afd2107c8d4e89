"""What can be watched: a tour of goals, a scored episode, or a flight log."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pg_arm.evaluation.evaluator import Evaluator
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.loop.flight_log import inputs_of, steered_ticks
from pg_arm_deploy.signals import within_tolerance
from pg_arm_envs.env.closed_loop import ClosedLoop, task_of
from pg_arm_envs.env.sampler import EpisodeSampler, inputs_at, rows_of
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import Goal, TaskChoice
from pg_arm_envs.view.render_state import RenderState

GOAL_SECONDS, HOLD_SECONDS = 6.0, 0.7


class RandomGoals:
    """An arm that goes from home to one random goal after another, until it is given one."""

    def __init__(
        self, controller: Controller, arm: Arm, seed: int, task: TaskChoice | None = None
    ) -> None:
        self._controller, self._hz = controller, controller.control_hz
        self._task = task_of(controller, arm, task)
        self._closed_loop, self._rng = ClosedLoop(controller, arm, 1), np.random.default_rng(seed)
        self._sampler = EpisodeSampler(arm, self._task, controller.max_obstacles)
        self._position, self._ticks, self._last_tick = arm.home, 0, -1.0
        self._closed_loop.begin(arm.home[None], self._rng)

    def steer(self, goal: Goal) -> None:
        """To one arm's goal, for good."""
        self._case, self._last_tick = {name: part[None] for name, part in goal.items()}, math.inf

    def __iter__(self) -> Iterator[RenderState]:
        while True:
            if self._ticks > self._last_tick:
                self._case = self._sampler.goals_from(self._rng, self._position[None])
                self._ticks, self._last_tick = 0, GOAL_SECONDS * self._hz
            goal = (
                self._case
                if self._last_tick == math.inf
                else inputs_at(self._task, self._case, np.full(1, self._ticks / self._hz))
            )
            self._position = self._closed_loop.tick(goal).position[0]
            self._ticks += 1
            signals = self._controller.signals
            there = within_tolerance(signals.error, signals.angle, self._controller.tolerance)
            if there and not self._task.moving and self._last_tick < math.inf:
                self._last_tick = min(self._last_tick, self._ticks + HOLD_SECONDS * self._hz)
            yield self._render_state()

    def close(self) -> None:
        self._closed_loop.close()
        self._sampler.close()

    def _render_state(self) -> RenderState:
        return RenderState.of(self._task, self._position, self._case, self._ticks / self._hz)


def scored_episode(evaluator: Evaluator, episode: int) -> list[RenderState]:
    """Exactly as it was scored, for which its whole batch is played again."""
    last = evaluator.trial.episodes - 1
    require(0 <= episode <= last, "episode", episode, f"from 0 to {last}")
    batch, row = divmod(episode, evaluator.batch_size)
    (record,) = evaluator.rollouts(only=batch)
    case, hz = rows_of(record.cases, slice(row, row + 1)), evaluator.controller.control_hz
    return [
        RenderState.of(evaluator.task, position, case, tick / hz)
        for tick, position in enumerate(record.position[:, row], 1)
    ]


def logged_flight(
    controller: Controller, arm: Arm, log: str | Path, choice: TaskChoice | None = None
) -> Iterator[RenderState]:
    task = task_of(controller, arm, choice)
    for entry in steered_ticks(log, controller):
        position, goal = inputs_of(entry)
        yield RenderState.of(task, np.array(position), controller.checked(goal), 0)
