"""The picture of a run's learning."""

from pathlib import Path
from typing import TYPE_CHECKING

from pg_arm.runs.log import Row
from pg_arm_deploy.base.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PANELS = {
    "success": "Successes among ended episodes",
    "error_mm": "Median final error [mm]",
    "collided": "Episodes ended by a collision",
    "return": "Mean return",
}


def draw_learning_curve(rows: list[Row], title: str, path: Path) -> None:
    from matplotlib.figure import Figure  # A trainer that leaves this to a worker needs neither.
    from matplotlib.ticker import EngFormatter, PercentFormatter

    names = [name for name in PANELS if any(name in row for row in rows)] or ["return"]
    figure = Figure(figsize=(max(3.4 * len(names), 5), 3.3), layout="constrained")
    figure.suptitle(title, parse_math=False)
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        logged = [row for row in rows if name in row]
        axes.plot(
            [row["steps"] for row in logged], [row[name] for row in logged], ".-", markersize=3
        )
        axes.set(title=PANELS[name], xlabel="Environment steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        if name == "error_mm":
            axes.set_yscale("log")
        elif name != "return":
            axes.set_ylim(-0.02, 1.02)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    save_figure(figure, path)


def save_figure(figure: "Figure", path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=110)
