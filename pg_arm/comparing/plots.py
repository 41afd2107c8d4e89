"""A comparison's pictures. Bands and bars are 95% intervals of the mean over seeds."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, PercentFormatter

from pg_arm.comparing.results import Result
from pg_arm.evaluation.intervals import Estimate
from pg_arm.runs.curve import PANELS, save_figure
from pg_arm.runs.log import Row

POINTS = 20
LOG_SCALE_FROM = 10  # A narrower range than this ratio would get hardly a tick on a log scale.
ACROSS = {"steps": "Environment steps", "seconds": "Training time on one core [s]"}
RETURNS = {"whole": "whole return", "to-go": "reward to go"}


def draw_curves(logs: dict[str, list[list[Row]]], title: str, path: Path) -> None:
    """`logs` holds each method's metrics, a list of rows a seed."""
    logged = {name for runs in logs.values() for rows in runs for row in rows for name in row}
    names = ["success", "return"] if "success" in logged else ["return"]
    figure = Figure(figsize=(10, 0.9 + 3.2 * len(names)), layout="constrained")
    figure.suptitle(title, parse_math=False)
    grid = figure.subplots(len(names), len(ACROSS), squeeze=False, sharey="row", sharex="col")
    for row, name in zip(grid, names, strict=True):
        row[0].set_ylabel(PANELS[name])
        for axes, across in zip(row, ACROSS, strict=True):
            for index, (algo, runs) in enumerate(logs.items()):
                _draw_curve(axes, runs, across, name, algo, f"C{index}")
            axes.set(xlabel=ACROSS[across] if name == names[-1] else "")
            axes.grid(alpha=0.3)
            _scale_across(axes, across)
        if name == "success":
            row[0].set_ylim(-0.02, 1.02)
            row[0].yaxis.set_major_formatter(PercentFormatter(1))
    if grid[0, 0].lines:
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=8)
    save_figure(figure, path)


def _scale_across(axes: Axes, across: str) -> None:
    if not axes.lines:
        axes.set(xticks=[], yticks=[])
        axes.text(
            0.5, 0.5, "No episode ended in so few steps.", ha="center", transform=axes.transAxes
        )
        return
    if axes.dataLim.x1 > LOG_SCALE_FROM * axes.dataLim.x0:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.minorticks_off()
    else:
        axes.set_xlim(0, 1.05 * axes.dataLim.x1)
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if across == "steps" else "{x:g}")


def draw_variances(results: list[Result], path: Path) -> None:
    """Each seed's variances are relative to its own plain estimator's, and averaged as logs."""
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    baselines = list(dict.fromkeys(name.split()[1] for name in results[0].variances))
    for side, (returns, label) in zip((-0.2, 0.2), RETURNS.items(), strict=True):
        ratios = [relative_variance(results, f"{returns} {baseline}") for baseline in baselines]
        middle, low, high = np.transpose(ratios)
        places = np.arange(len(baselines)) + side
        axes.bar(places, middle, 0.38, yerr=[middle - low, high - middle], capsize=3, label=label)
    axes.set_xticks(range(len(baselines)), baselines)
    axes.set(xlabel="Baseline", ylabel="Relative to no baseline, whole return", yscale="log")
    axes.set_title("Variance of REINFORCE's gradient estimate")
    axes.legend()
    save_figure(figure, path)


def relative_variance(results: list[Result], estimator: str) -> tuple[float, float, float]:
    """The geometric mean over seeds, and the ends of its interval."""
    pairs = np.array([(r.variances[estimator], r.variances["whole none"]) for r in results]) + 1e-30
    estimate = Estimate.of(np.log(pairs[:, 0] / pairs[:, 1]))
    middle, low, high = np.exp(estimate.mean + estimate.margin * np.array([0, -1, 1]))
    return middle, low, high


def _draw_curve(
    axes: Axes, runs: list[list[Row]], across: str, name: str, label: str, colour: str
) -> None:
    runs = [[row for row in rows if name in row] for rows in runs]
    points = min(POINTS, *map(len, runs))
    if not points:
        return
    places, values = np.array([_pooled(rows, across, name, points) for rows in runs]).transpose(
        2, 1, 0
    )
    estimates = [Estimate.of(seeds) for seeds in values]
    mean, margin = np.transpose([(estimate.mean, estimate.margin) for estimate in estimates])
    axes.plot(places.mean(axis=1), mean, ".-", color=colour, label=label)
    axes.fill_between(
        places.mean(axis=1), mean - margin, mean + margin, color=colour, alpha=0.13, lw=0
    )


def _pooled(rows: list[Row], across: str, name: str, points: int) -> list[tuple[float, float]]:
    """Fewer points, each the mean of all the episodes in some neighbouring rows."""
    table = np.array([(row[across], row[name], row["episodes"]) for row in rows])
    chunks = np.array_split(table, points)
    return [(chunk[-1, 0], np.average(chunk[:, 1], weights=chunk[:, 2])) for chunk in chunks]
