"""How well the arm moved in each episode, apart from whether it got there."""

from typing import NamedTuple

import numpy as np

from pg_arm.evaluation.classical import Classical
from pg_arm.evaluation.evaluator import Evaluator, Rollout
from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.signals import within_tolerance
from pg_arm_envs.settings import STOCK_HZ

ARRIVING = 0.02  # m from the goal, from where moving away again counts as overshoot


class MotionQuality(NamedTuple):
    """A row an episode.

    Attributes:
        settled: When the tool last came within the tolerance [s].
        classical: The same for `Classical`; NaN if that finds no solution, or the goal moves.
        joint_path: The length of the commands' path [rad].
        overshoot: How far the tool backed away again, once it was within 2 cm [m].
        turn: How far the tool's rotation strayed from the shortest to where it ended [rad].
        jerk: The commands' peak, on any joint [rad/s³].
    """

    settled: Array
    classical: Array
    joint_path: Array
    overshoot: Array
    turn: Array
    jerk: Array

    @classmethod
    def of(cls, rollout: Rollout, evaluator: Evaluator) -> "MotionQuality":
        hz = evaluator.controller.control_hz
        path = np.concatenate([rollout.reading[[0, 0, 0]], rollout.command], dtype=float)
        nearest = np.minimum.accumulate(rollout.error)
        return cls(
            settled=_settled(rollout.error, rollout.angle, evaluator),
            classical=_classical(rollout, evaluator),
            joint_path=np.linalg.norm(np.diff(path, axis=0), axis=2).sum(axis=0),
            overshoot=np.max((rollout.error - nearest) * (nearest < ARRIVING), axis=0),
            turn=_stray_turn(rollout, evaluator),
            jerk=np.abs(np.diff(path, 3, axis=0)).max(axis=(0, 2)) * hz**3,
        )


def _settled(error: Array, angle: Array, evaluator: Evaluator) -> Array:
    outside = ~within_tolerance(error, angle, evaluator.tolerance)
    last_outside = (outside * np.arange(1, len(error) + 1)[:, None]).max(axis=0)
    return np.asarray((last_outside + 1) / evaluator.controller.control_hz)


def _stray_turn(rollout: Rollout, evaluator: Evaluator) -> Array:
    """½ (θ(first, now) + θ(now, last) − θ(first, last)), at its largest."""
    positions = float32(np.concatenate([rollout.cases["start"][None], rollout.position]))
    frames = evaluator.task.kinematics.forward(np.concatenate(positions)).tool_rotation
    frames = frames.reshape(*positions.shape[:2], 9)
    chords = (np.linalg.norm(frames - frames[end], axis=2) for end in (0, -1))
    from_first, from_last = (2 * np.arcsin(np.minimum(chord / 8**0.5, 1)) for chord in chords)
    return np.asarray((from_first + from_last - from_first[-1]).max(axis=0) / 2)


def _classical(rollout: Rollout, evaluator: Evaluator) -> Array:
    """On an unloaded servo with the trial's delay and gain, which only flatters it."""
    task, starts, trial = evaluator.task, rollout.cases["start"], evaluator.trial
    if task.moving or trial.as_trained:
        return np.full(len(starts), np.nan)
    goal, ticks = task.goal_at(rollout.cases, np.zeros(1)), len(rollout.command)
    commands = Classical(evaluator.arm, task).commands(starts, goal, ticks)
    position, misses, steps = starts, [], round(STOCK_HZ / task.control_hz)
    for last, command in zip([starts, *commands], commands, strict=False):
        for target in np.linspace(last, command, steps + 1)[1:]:
            position = position + trial.gain * (target - position)
        misses.append(task.miss(task.kinematics.forward(float32(position)), goal))
    error, angle = np.array(misses)[..., 0].swapaxes(0, 1)
    seconds = _settled(error, angle, evaluator) + 1e-3 * trial.delay_ms
    return np.where(np.isnan(commands[0, :, 0]), np.nan, seconds)
