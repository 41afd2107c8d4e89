"""A scene file among shelves, bins and tables, beside a hand-written actor and a motion planner.

    pip install ".[benchmark]"
    pg-arm train --task scene --cell.table-height none --out general
    python benchmarks/clutter.py general PROBLEMS.json [--carry 0.16 0.03 0.03] [--delay-ms 50]

All get the same pose goals, shapes, speed and acceleration limits and servos, and are scored as
`pg-arm eval` scores: 8 s in PyBullet, within 1 mm and 1° through the last second. The planner's arm
waits while it plans, for the processor time that this takes, and it alone is free of the jerk
limit. Times are of successful problems:

    first motion  until a joint has moved by 1 mrad, to the end of that tick
    arrival       until the tool is within the tolerance for good
    move          from the first motion to the arrival; no quicker planning can shorten this
"""

import argparse
import contextlib
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from clutter_contenders import CONTENDERS, PlannedMoves
from clutter_problems import ROOM, Problem, holding, read_problems, with_room
from pg_arm.evaluation.episodes import episode_results
from pg_arm.evaluation.evaluator import BATCH, Evaluator
from pg_arm.evaluation.settings import EvalSettings
from pg_arm.runs.stored_arm import arm_of
from pg_arm_deploy import Controller, Goal, PgArmError
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.scene import Scene, Shape
from pg_arm_envs.env.closed_loop import ClosedLoop
from pg_arm_envs.env.sampler import joined
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.parallel.blas import one_blas_thread
from pg_arm_envs.tasks.pose import Pose

MOVED = 1e-3  # rad
TIMES = ("first_motion", "arrival", "move")
Columns = dict[str, np.ndarray]  # a row a problem


def episodes_of(problems: list[Problem], evaluator: Evaluator, carried: np.ndarray) -> Columns:
    task, episodes = Pose.of(evaluator.arm, evaluator.controller.control_hz), []
    for problem in problems:
        goal = task.goal_of(task.kinematics.forward(problem.goal[None]))
        inputs = evaluator.controller.checked(Goal(**goal, shapes=problem.shapes, carried=carried))
        episodes.append(inputs | {"start": problem.start[None]})
    return joined(*episodes)


def played(name: str, evaluator: Evaluator, planned_arm: Arm, episodes: Columns) -> Columns:
    contender = CONTENDERS[name](evaluator, planned_arm, episodes)
    starts, trial = episodes["start"], evaluator.trial
    simulation = (len(starts), trial.disturbances(), evaluator.workers)
    with contextlib.closing(ClosedLoop(contender, evaluator.arm, *simulation)) as closed_loop:
        closed_loop.begin(starts, np.random.default_rng(trial.seed))
        rollout = evaluator.played(closed_loop, contender, episodes)
    is_planned = isinstance(contender, PlannedMoves)
    results = episode_results(rollout, evaluator, jerk_counts=not is_planned)
    has_moved = np.abs(rollout.position - starts) > MOVED
    first_motion = (has_moved.any(axis=2).argmax(axis=0) + 1) / contender.control_hz
    arrival = results.motion.settled
    return {
        "kind": np.where(is_planned and contender.has_no_plan, "no plan", results.kind),
        "error_mm": 1e3 * results.error,
        **dict(zip(TIMES, (first_motion, arrival, arrival - first_motion), strict=True)),
    }


def summary(problems: list[Problem], results: Columns) -> dict[str, Any]:
    kind, families = results["kind"], np.array([problem.family for problem in problems])
    won = kind == "success"
    return {
        "success": won.mean(),
        "families": {name: won[families == name].mean() for name in dict.fromkeys(families)},
        "collisions": int(np.sum(kind == "collision")),
        "broken_limits": int(np.sum(kind == "broken limit")),
        "seconds": {
            name: {f"p{rank}": np.percentile(results[name][won], rank) for rank in (50, 95)}
            for name in TIMES * bool(won.any())
        },
        "failures": [
            {"problem": each.number, "family": each.family, "kind": how, "error_mm": float(error)}
            for each, how, error in zip(problems, kind, results["error_mm"], strict=True)
            if how != "success"
        ],
    }


@one_blas_thread
def benchmark(flags: argparse.Namespace) -> dict[str, Any]:
    controller = Controller(flags.policy)
    require(controller.max_shapes > 0, "The policy's task", controller.task, "scene")
    require(flags.first is None or flags.first > 0, "first", flags.first, "1 or more")
    require(flags.every > 0, "every", flags.every, "1 or more")
    trial = EvalSettings(seed=flags.seed, delay_ms=flags.delay_ms, tolerance_mm=1.0)
    evaluator = Evaluator.of(controller, arm := arm_of(controller.file), trial, flags.workers)
    carried = Scene(carried=flags.carry and Shape.box(flags.carry)).carried_row()
    planned_arm = holding(arm, flags.carry) if flags.carry else arm
    given = read_problems(flags.problems, controller.joint_names)
    if not (roomy := with_room(given, planned_arm)):
        raise PgArmError(f"No problem leaves this arm {1e3 * ROOM:g} mm of room at both ends.")
    problems, contenders = roomy[:: flags.every][: flags.first], {}
    batches = [problems[row : row + BATCH] for row in range(0, len(problems), BATCH)]
    episodes = [episodes_of(batch, evaluator, carried) for batch in batches]
    for name in flags.only:
        results = joined(*(played(name, evaluator, planned_arm, each) for each in episodes))
        contenders[name] = summary(problems, results)
    counts = {"given": len(given), "with_room": len(roomy), "played": len(problems)}
    return counts | {"contenders": contenders}


def in_words(found: dict[str, Any], lists_failures: bool) -> str:
    rows: dict[str, list[str]] = {"": list(found["contenders"])}
    rows["---"], failures = ["--:"] * len(rows[""]), []
    for name, each in found["contenders"].items():
        cells = {"success": f"{each['success']:.1%}"}
        cells |= {f"  {family}": f"{share:.1%}" for family, share in each["families"].items()}
        cells |= {"collisions": each["collisions"], "broken limits": each["broken_limits"]}
        for time in TIMES:
            label, seconds = time.replace("_", " "), each["seconds"].get(time, {}).values()
            cells[f"{label}, p50 and p95 [s]"] = ", ".join(f"{value:.2f}" for value in seconds)
        for label, cell in cells.items():
            rows.setdefault(label, []).append(str(cell))
        line = name + ": problem {problem} ({family}), {kind}, {error_mm:.1f} mm off"
        failures += [line.format(**failure) for failure in each["failures"] if lists_failures]
    heading = "Played {played} of the {with_room} problems with room, out of {given}.\n"
    table = [
        f"| {label:29} | {' | '.join(f'{c:>12}' for c in row)} |" for label, row in rows.items()
    ]
    return "\n".join([heading.format(**found), *table, "", *failures]).rstrip()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("policy", help="a run's folder or an .onnx file of the task scene")
    parser.add_argument("problems", type=Path, help="see clutter_problems.py for the format")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--first", type=int, metavar="N", help="play only the first N problems")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="or every Nth")
    parser.add_argument("--carry", type=float, nargs=3, metavar="M", help="a held box's x, y, z")
    parser.add_argument("--delay-ms", type=float, default=0.0, help="how late commands arrive")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--failures", action="store_true", help="list each, with its kind")
    parser.add_argument("--json", action="store_true", help="print only JSON")
    flags = parser.parse_args()
    try:
        found = benchmark(flags)
    except PgArmError as error:
        sys.exit(f"error: {error}")
    print(json.dumps(found) if flags.json else in_words(found, flags.failures))
