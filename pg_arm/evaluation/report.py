"""The acceptance report: one page that needs no other file."""

import dataclasses
import functools
import shlex
import time
from collections.abc import Iterable, Sequence
from html import escape
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from pg_arm.evaluation import charts
from pg_arm.evaluation.baseline import HandWritten
from pg_arm.evaluation.episodes import EpisodeResults
from pg_arm.evaluation.evaluator import Evaluator, Rollout
from pg_arm.evaluation.report_failures import failures_by_kind, table, where_it_fails
from pg_arm.evaluation.score import Score, evaluated
from pg_arm.evaluation.settings import EvalSettings
from pg_arm_deploy.base.files import write_file
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.loop.report import milliseconds, percentiles_in_words
from pg_arm_envs.env.sampler import inputs_at, rows_of

FORMAT_VERSION = 1
SWEPT_EPISODES = 64
SWEEPS: dict[str, Sequence[float]] = {"delay_ms": (0, 50, 100, 200), "noise": (0, 2e-4, 5e-4, 2e-3)}
SWEPT_PAYLOADS = (0, 0.5, 1, 2)
TIMED_EPISODES = 10


def write_report(
    path: Path, policy: str, evaluator: Evaluator, results: EpisodeResults, score: Score
) -> None:
    """`policy` is the name by which the replay commands call the file."""
    controller, trial, about = (
        evaluator.controller,
        evaluator.trial,
        evaluator.controller.file.metadata,
    )
    baseline = evaluated(evaluator, HandWritten(evaluator.law()))
    rival = Score.of(baseline, evaluator.tolerance)
    (record,) = evaluator.rollouts(only=0)
    sweeps = _sweeps(evaluator)
    facts = {
        "File": f"{controller.file.path.name}, SHA-256 {controller.file.digest[:16]}…",
        "Training": f"{about['algo']}, seed {about['seed']}, {about['steps']:,} steps",
        "Joints": ", ".join(controller.joint_names),
        "Tool link": about["tool_link"],
        "Collision guard": "on" if about["guard"] else "off",
        "Trained across": "; ".join(
            f"{name} {low:g} to {high:g}" for name, (low, high) in about["disturbances"].items()
        ),
        "This trial": f"pg-arm eval {_word(policy)} {trial.flags()}",
    }

    def replay(episode: int) -> str:
        return f"pg-arm play {_word(policy)} --episode {episode} {trial.flags()}".strip()

    page = Template(resources.files(__package__).joinpath("report.html").read_text("utf-8"))
    text = page.substitute(
        format_version=FORMAT_VERSION,
        title=escape(f"{about['robot']}: {controller.task}"),
        headline=escape(score.in_words().partition("\n")[0]),
        facts=table([], facts.items()),
        scores=table(["", "this policy", "a hand-written actor"], _compared(score, rival)),
        seconds=evaluator.seconds,
        where=where_it_fails(evaluator, results, score),
        failures=failures_by_kind(replay, score),
        motion=charts.motion(record, controller.limits, controller.control_hz, evaluator.tolerance),
        sweeps=charts.sweeps(sweeps),
        swept_episodes=min(SWEPT_EPISODES, trial.episodes),
        sweep_table=table(
            ["disturbance", "value", "success", "collided", "p95 error [mm]"],
            [
                (name, f"{value:g}", _success(s), f"{s.collided:.1%}", f"{s.error_mm['p95']:.3f}")
                for name, scores in sweeps.items()
                for value, s in scores.items()
            ],
        ),
        latency=escape(percentiles_in_words(_latency(evaluator, record))),
        tick_ms=f"{1e3 / controller.control_hz:.1f}",
    )
    write_file(path, text.encode("utf-8", "replace"))


def _sweeps(evaluator: Evaluator) -> dict[str, dict[float, Score]]:
    """Payloads are in units of the spare one that the limits allow for."""

    @functools.cache
    def scored(trial: EvalSettings) -> Score:
        swept = dataclasses.replace(evaluator, trial=trial)
        return Score.of(evaluated(swept), swept.tolerance)

    episodes = min(SWEPT_EPISODES, evaluator.trial.episodes)
    base: dict[str, Any] = vars(evaluator.trial) | {"episodes": episodes, "as_trained": False}
    base["scene"] = None  # The evaluator holds it, and a `Scene` is no key for the cache.
    unit = evaluator.arm.spare_payload or 0.1
    sweeps = SWEEPS | {"payload": [unit * share for share in SWEPT_PAYLOADS]}
    return {
        name: {value: scored(EvalSettings(**{**base, name: value})) for value in values}
        for name, values in sweeps.items()
    }


def _compared(*scores: Score) -> list[list[str]]:
    rows: dict[str, Iterable[str]] = {
        "Success (95% interval)": map(_success, scores),
        "Collided": (f"{s.collided:.1%}" for s in scores),
        "Broke a limit": (f"{s.broke_limits:.1%}" for s in scores),
        "Final error [mm]": (percentiles_in_words(s.error_mm) for s in scores),
        **{
            name[0].upper() + name[1:]: [s.motion_in_words()[name] for s in scores]
            for name, words in scores[0].motion_in_words().items()
            if words
        },
        "Episodes in which the guard braked": (f"{s.guard_episodes:.1%}" for s in scores),
    }
    return [[name, *cells] for name, cells in rows.items()]


def _success(score: Score) -> str:
    return "{:.1%} ({:.1%} to {:.1%})".format(score.success, *score.success_interval)


def _latency(evaluator: Evaluator, record: Rollout) -> dict[str, float]:
    controller, seconds = Controller(evaluator.controller.file), []
    for episode in range(min(TIMED_EPISODES, evaluator.batch_size)):
        controller.reset()
        case = rows_of(record.cases, slice(episode, episode + 1))
        for tick, reading in enumerate(record.reading[:, episode]):
            goal = inputs_at(evaluator.task, case, np.full(1, tick / controller.control_hz))
            began = time.perf_counter()
            controller.step(reading, **goal)
            seconds.append(time.perf_counter() - began)
    return milliseconds(seconds)


def _word(path: str) -> str:
    return shlex.quote(f"./{path}" if path.startswith("-") else path)
