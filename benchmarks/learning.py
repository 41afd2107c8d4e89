"""What learning adds: each policy beside the hand-written actor, and beside IK with Ruckig.

    python benchmarks/learning.py RUN [RUN ...] [--episodes 256] [--span 1.0]

All three play the same episodes under the same limits. Figures are medians.
"""

import argparse

import numpy as np

from pg_arm.evaluation.baseline import HandWritten
from pg_arm.evaluation.evaluator import Evaluator
from pg_arm.evaluation.score import Score, evaluated
from pg_arm.evaluation.settings import EvalSettings
from pg_arm.runs.stored_arm import arm_of
from pg_arm_deploy import Controller

HEADING = (
    "policy", "actor", "success", "collided or broke a limit", "settling [s]",
    "beside IK and Ruckig", "joint path [rad]", "peak jerk [rad/s³]", "failures",
)  # fmt: skip


def row(results, tolerance):
    score, motion = Score.of(results, tolerance), results.motion
    ratios = (motion.settled / motion.classical)[results.kind == "success"]
    return (
        f"{score.success:.1%}",
        f"{score.collided + score.broke_limits:.1%}",
        f"{score.settling_seconds['p50']:.2f}",
        f"{np.nanmedian(ratios):.2f}×" if score.classical_seconds else "",
        f"{score.joint_path['p50']:.2f}",
        f"{score.jerk['p50']:.0f}",
        ", ".join(f"{kind} {count}" for kind, count in score.failures.items()),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="+")
    parser.add_argument("--episodes", type=int, default=256)
    parser.add_argument("--span", type=float, default=1.0)
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    settings = EvalSettings(episodes=given.episodes, span=given.span)
    print(f"| {' | '.join(HEADING)} |\n|{'---|' * len(HEADING)}")
    for policy in given.policies:
        controller = Controller(policy)
        evaluator = Evaluator.of(controller, arm_of(controller.file), settings, given.workers)
        for name, actor in (("trained", None), ("hand-written", HandWritten(evaluator.law()))):
            cells = row(evaluated(evaluator, actor), evaluator.tolerance)
            print(f"| {policy} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
