"""Scoring an exported file in PyBullet's stock physics."""

import contextlib
import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pg_arm.intervals import wilson_interval
from pg_arm.objective import GymScore, score_gym_policy
from pg_arm.stored_arm import arm_of
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.arrays import Array
from pg_arm_deploy.checks import require
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.limiter import Limits
from pg_arm_deploy.policy_file import PolicyFile
from pg_arm_envs.arm import Arm
from pg_arm_envs.draws import Draws
from pg_arm_envs.playback import Playback

EPISODE_SECONDS = 6
MAX_TREMOR = 0.02  # rad that a command may wander in the last second
MAX_EPISODES = 1_000_000
BATCH = 128
EVALUATION_STREAM = 1  # keeps these episodes apart from those that the same seed trained on


@dataclass(frozen=True)
class Score:
    """Shares are of all episodes; percentiles are p50, p95 and p99.

    Attributes:
        success: The tool stayed within the tolerance, with the commands still, through the
            last second, and nothing collided or broke a limit at any time.
        success_interval: Wilson's 95% interval.
        error_mm: The largest error in an episode's last second.
        settling_seconds: When the tool last came within the tolerance, in successful episodes.
    """

    episodes: int
    tolerance_mm: float
    success: float
    success_interval: tuple[float, float]
    collided: float
    broke_limits: float
    error_mm: dict[str, float]
    settling_seconds: dict[str, float]


def evaluate(
    policy: str | Path,
    episodes: int = 500,
    seed: int = 0,
    tolerance_mm: float = 1.0,
    span: float = 1.0,
    workers: int = 2,
    robot: RobotSettings | None = None,
) -> Score | GymScore:
    """Score a run or an .onnx file on episodes of 6 s, from random starts to random goals.

    A policy for another Gymnasium environment is scored there, by its mean return.

    Args:
        span: Draw starts and goals from this middle share of each joint's range.
        robot: Refuse a policy that was made for another arm than this.
    """
    require(1 <= episodes <= MAX_EPISODES, "episodes", episodes, f"from 1 to {MAX_EPISODES:,}")
    require(0 < tolerance_mm < np.inf, "tolerance_mm", tolerance_mm, "above 0")
    require(0 < span <= 1, "span", span, "above 0, and at most 1")
    require(seed >= 0, "seed", seed, "0 or more")
    require(workers >= 1, "workers", workers, "1 or more")
    file = PolicyFile(policy)
    if "env" in file.metadata:
        return score_gym_policy(file, episodes, seed)

    controller, arm = Controller(file), arm_of(file, robot)
    batches = -(-episodes // BATCH)
    size = -(-episodes // batches)
    rng, results = np.random.default_rng([seed, EVALUATION_STREAM]), []
    with (
        contextlib.closing(_draws(arm, span)) as draws,
        contextlib.closing(Playback(controller, arm, size, workers)) as playback,
    ):
        for _ in range(batches):
            starts, goals, _ = draws.draw(rng, size)
            results.append(_play(playback, controller, starts, goals, 1e-3 * tolerance_mm))
    won, collided, broke, error, settled = np.concatenate(results, axis=1)[:, :episodes]
    return Score(
        episodes=episodes,
        tolerance_mm=tolerance_mm,
        success=float(won.mean()),
        success_interval=wilson_interval(int(won.sum()), episodes),
        collided=float(collided.mean()),
        broke_limits=float(broke.mean()),
        error_mm=_percentiles(1e3 * error),
        settling_seconds=_percentiles(settled[won > 0]),
    )


def breaks_limits(starts: Array, commands: Array, limits: Limits, control_hz: int) -> Array:
    """Which arms' `commands` (ticks, arms, joints), from rest at `starts`, break a limit."""
    path = np.concatenate([[starts, starts], commands], dtype=float)
    speed = np.abs(np.diff(path[1:], axis=0)) * control_hz
    acceleration = np.abs(np.diff(path, 2, axis=0)) * control_hz**2
    in_range = (limits.lower <= commands) & (commands <= limits.upper)
    kept = in_range & (speed <= limits.velocity) & (acceleration <= limits.acceleration)
    return np.asarray(~kept.all(axis=(0, 2)))


def _draws(arm: Arm, span: float) -> Draws:
    margin = (1 - span) / 2 * (arm.limits.upper - arm.limits.lower)
    limits = dataclasses.replace(
        arm.limits, lower=arm.limits.lower + margin, upper=arm.limits.upper - margin
    )
    return Draws(dataclasses.replace(arm, limits=limits))


def _play(
    playback: Playback, controller: Controller, starts: Array, goals: Array, tolerance: float
) -> Array:
    """Rows of: won, collided, broke a limit, final error [m] and settling time [s]."""
    hz = controller.control_hz
    playback.begin(starts)
    ticks = [playback.tick(goals) for _ in range(EPISODE_SECONDS * hz)]
    commands = np.array([tick.command for tick in ticks])
    errors = np.linalg.norm([tick.tool - goals for tick in ticks], axis=2)
    collided = np.any([tick.collided for tick in ticks], axis=0)
    broke = breaks_limits(starts, commands, controller.limits, hz)
    still = np.ptp(commands[-hz:], axis=0).max(axis=1) <= MAX_TREMOR
    final_error = errors[-hz:].max(axis=0)
    won = (final_error <= tolerance) & still & ~collided & ~broke
    last_outside = ((errors > tolerance) * np.arange(1, len(ticks) + 1)[:, None]).max(axis=0)
    return np.array([won, collided, broke, final_error, (last_outside + 1) / hz])


def _percentiles(values: Array) -> dict[str, float]:
    ranks = (50, 95, 99) if len(values) else ()
    return {f"p{rank}": float(np.percentile(values, rank)) for rank in ranks}
