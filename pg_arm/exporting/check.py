"""The check that a file must pass before it gets its name."""

import contextlib

import numpy as np
import torch

from pg_arm.exporting.graphs import ArmGraph, GymGraph
from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.policy_file import PolicyFile
from pg_arm_deploy.signals import Signals
from pg_arm_envs.env.closed_loop import ClosedLoop
from pg_arm_envs.env.sampler import EpisodeSampler

CHECK_EPISODES, CHECK_TICKS = 16, 20
CHECK_TOLERANCE = 1e-4
# Rounding tips a near tie in a few cases, and the guard's nearest corners often tie exactly.
# A wrong graph is wrong in nearly all, as the arms are checked only while they move.
AGREEING_SHARE, AGREEING_ARM_SHARE = 0.95, 0.25


def check_arm_file(graph: ArmGraph, sampler: EpisodeSampler, file: PolicyFile) -> None:
    """Drive PyBullet arms with the file, and ask torch what it would have done at each tick."""
    controller, rng = Controller(file), np.random.default_rng(0)
    cases = sampler.fresh(rng, CHECK_EPISODES)
    state = np.zeros((CHECK_EPISODES, *graph.input_shapes["state"]))
    given, exported, signals = [], [], len(Signals._fields)
    with contextlib.closing(ClosedLoop(controller, sampler.arm, CHECK_EPISODES)) as closed_loop:
        closed_loop.begin(cases["start"], rng)
        for ticks in range(CHECK_TICKS):
            goal = sampler.task.goal_at(cases, np.full(1, ticks / controller.control_hz))
            tick = closed_loop.tick(goal)
            given.append([tick.reading, *goal.values(), state])
            state = np.asarray(controller.state)
            exported.append(np.hstack([tick.command, state[:, :signals]]))
    inputs = (torch.tensor(float32(np.concatenate(column))) for column in zip(*given, strict=True))
    command, next_state = graph(*inputs)
    expected = np.hstack([command, next_state[:, :signals]])
    _require_same(np.vstack(exported), expected, AGREEING_ARM_SHARE)


def check_gym_file(graph: GymGraph, observations: Array, file: PolicyFile) -> None:
    (action,) = file.session.run(None, {"observation": observations})
    _require_same(action, graph(torch.tensor(observations)).numpy(), AGREEING_SHARE)


def _require_same(exported: Array, expected: Array, share: float) -> None:
    gaps = np.abs(exported - expected) / np.maximum(np.abs(expected), 1)
    gap = np.quantile(gaps.reshape(len(gaps), -1).max(axis=1), share)
    if not gap <= CHECK_TOLERANCE:
        raise PgArmError(f"The exported graph differs from torch by {gap:.2g}, so it was not kept.")
