"""Scoring an exported file."""

from pathlib import Path
from typing import Any

from pg_arm.evaluation.evaluator import Evaluator
from pg_arm.evaluation.gym import GymScore, score_gym_policy
from pg_arm.evaluation.score import Score, evaluated
from pg_arm.evaluation.settings import EvalSettings
from pg_arm.runs.stored_arm import arm_of
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.files import require_writable
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.policy_file import PolicyFile
from pg_arm_envs.parallel.blas import one_blas_thread
from pg_arm_envs.tasks.protocol import TaskChoice


@one_blas_thread
def evaluate(
    policy: str | Path,
    episodes: int = EvalSettings.episodes,
    *,
    workers: int = 2,
    robot: RobotSettings | None = None,
    report: str | Path | None = None,
    task: TaskChoice | None = None,
    **trial: Any,
) -> Score | GymScore:
    """Score a run or an .onnx file from random starts to random goals.

    An episode lasts 6 s, or 8 s for the task `scene`.
    A policy for another Gymnasium environment is scored there, by its mean return.

    Args:
        robot: Refuse a policy that was made for another arm than this.
        report: Also write the acceptance report, to this .html file.
        task: The task's class or `module:Class`, if the policy was trained on one of your own.
        trial: The other fields of `EvalSettings`, such as `scene`, `seed` and `delay_ms`.
    """
    asked, file = EvalSettings(episodes=episodes, **trial), PolicyFile(policy)
    require(workers >= 1, "workers", workers, "1 or more")
    if "env" in file.metadata:
        given = EvalSettings(episodes=episodes, seed=asked.seed) == asked and not report
        require(
            given, "The policy's environment", file.metadata["env"], "an arm, for these options"
        )
        return score_gym_policy(file, episodes, asked.seed)
    page = require_writable(report, ".html") if report else None
    evaluator = Evaluator.of(Controller(file), arm_of(file, robot), asked, workers, task)
    results = evaluated(evaluator)
    score = Score.of(results, evaluator.tolerance)
    if evaluator.scene:
        score = score.in_cell(results, evaluator.arm, evaluator.scene)
    if page:
        from pg_arm.evaluation.report import write_report  # Only this needs matplotlib.

        write_report(page, str(policy), evaluator, results, score)
    return score
