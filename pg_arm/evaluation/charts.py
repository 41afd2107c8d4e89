"""The acceptance report's pictures, each as an <img> that holds its own data."""

import base64
import io
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pg_arm.evaluation.episodes import KINDS, EpisodeResults
from pg_arm.evaluation.evaluator import Rollout
from pg_arm.evaluation.score import Score
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.limiter import Limits

MOST_DOTS = 5000
COLOURS = ("C3", "C6", "", "C1", "C0", "C4", "C2", "black")  # by kind; grey is for the successes
SWEPT = {"delay_ms": "Delay [ms]", "noise": "Encoder noise [rad]", "payload": "Added payload [kg]"}


def marked_goals(results: EpisodeResults) -> Iterator[tuple[Array, dict[str, Any]]]:
    """The goals of each kind and how to draw them; the successes first, to lie underneath."""
    for number, kind in sorted(enumerate(KINDS), key=lambda entry: entry[1] != "success"):
        colour, size, marker = ("0.7", 8, "o") if kind == "success" else (COLOURS[number], 40, "X")
        if len(goals := results.goal[results.kind == kind][:MOST_DOTS]):
            yield goals, {"s": size, "color": colour, "marker": marker, "label": kind}


def workspace(results: EpisodeResults) -> str:
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    above, aside = figure.subplots(1, 2)
    for goals, style in marked_goals(results):
        x, y, z = goals.T
        above.scatter(x, y, **style)
        aside.scatter(np.hypot(x, y), z, **style | {"label": None})
    above.set(title="Goals, along z", xlabel="x [m]", ylabel="y [m]", aspect="equal")
    aside.set(title="From the side", xlabel="from the z axis [m]", ylabel="z [m]", aspect="equal")
    above.locator_params(nbins=6)
    figure.legend(loc="outside right upper")
    return embedded(figure, "The goals in the workspace, with the failures marked by kind")


def motion(record: Rollout, limits: Limits, control_hz: int, tolerance: float) -> str:
    path = np.concatenate([record.reading[[0, 0]], record.command])
    speed = np.abs(np.diff(path[1:], axis=0)) * control_hz / limits.velocity
    acceleration = np.abs(np.diff(path, 2, axis=0)) * control_hz**2 / limits.acceleration
    panels = {
        "Error [mm]": (np.maximum(1e3 * record.error, 1e-3), 1e3 * tolerance),
        "Speed, of its limit": (speed.max(axis=2), 1),
        "Acceleration, of its limit": (acceleration.max(axis=2), 1),
    }
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    seconds = np.arange(1, len(speed) + 1) / control_hz
    for axes, (title, (values, bound)) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        low, median, high, largest = np.percentile(values, [5, 50, 95, 100], axis=1)
        axes.fill_between(seconds, low, high, alpha=0.25)
        axes.plot(seconds, median)
        axes.plot(seconds, largest, color="C0", linewidth=0.5)
        axes.axhline(bound, color="C3", linestyle="--", linewidth=1)
        axes.set(title=title, xlabel="Time [s]")
        if "Error" in title:
            axes.set_yscale("log")
        else:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    return embedded(figure, "Error, speed and acceleration over time")


def sweeps(found: Mapping[str, Mapping[float, Score]]) -> str:
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    for axes, (name, scores) in zip(figure.subplots(1, 3, sharey=True), found.items(), strict=True):
        labels = [f"{value:g}" for value in scores]
        axes.vlines(labels, *np.transpose([score.success_interval for score in scores.values()]))
        axes.plot(labels, [score.success for score in scores.values()], "o-")
        axes.set(xlabel=SWEPT[name], ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Success")
    return embedded(figure, "Success against delay, noise and payload")


def embedded(figure: Figure, description: str) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})
    data = base64.b64encode(buffer.getbuffer()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{data}">'
