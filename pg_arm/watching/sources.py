"""Recordings to watch: a scored episode, or a flight log."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pg_arm.evaluation.evaluator import Evaluator
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.loop.flight_log import inputs_of, steered_ticks
from pg_arm_envs.env.closed_loop import task_of
from pg_arm_envs.env.sampler import rows_of
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import TaskChoice
from pg_arm_envs.view.render_state import RenderState


def scored_episode(evaluator: Evaluator, episode: int) -> list[RenderState]:
    """Exactly as it was scored, for which its whole batch is played again."""
    last = evaluator.trial.episodes - 1
    require(0 <= episode <= last, "episode", episode, f"from 0 to {last}")
    batch, row = divmod(episode, evaluator.batch_size)
    (record,) = evaluator.rollouts(only=batch)
    specs, hz = rows_of(record.cases, slice(row, row + 1)), evaluator.controller.control_hz
    return [
        RenderState.of_episode(evaluator.task, position, specs, tick / hz)
        for tick, position in enumerate(record.position[:, row], 1)
    ]


def logged_flight(
    controller: Controller, arm: Arm, log: str | Path, choice: TaskChoice | None = None
) -> Iterator[RenderState]:
    task = task_of(controller, arm, choice)
    for entry in steered_ticks(log, controller):
        position, goal = inputs_of(entry)
        yield RenderState.of_inputs(task, np.array(position), controller.checked(goal))
