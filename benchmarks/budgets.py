"""Success against training time, from a quarter of the quick budget to the thorough one.

    python benchmarks/budgets.py [--episodes 1000] [--out FOLDER]

Each point is a run of its own on the Panda, scored over the joints' whole range.
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

import pg_arm
from pg_arm.evaluation.score import Score
from pg_arm.methods.ppo import ARM_DEFAULTS
from pg_arm.settings import BUDGET_SHARES

SHARES = sorted([BUDGET_SHARES["quick"] / 4, 0.4, *BUDGET_SHARES.values()])
NAMES = {share: name for name, share in BUDGET_SHARES.items()}
TIMES = (1, 3, 10, 30, 100, 300)


def point(share: float, episodes: int, folder: Path) -> tuple[float, Score]:
    steps = round(share * ARM_DEFAULTS.steps)
    settings = pg_arm.TrainSettings(steps=steps, out=str(folder / str(steps)))
    trained = pg_arm.train(settings, resume=True, quiet=True)
    score = pg_arm.evaluate(trained.policy, episodes)
    cells = (NAMES.get(share, ""), f"{steps:,}", f"{trained.seconds:.1f} s", f"{score.success:.1%}")
    print(f"| {' | '.join(cells)} | {score.collided + score.broke_limits:.1%} |", flush=True)
    return trained.seconds, score


def draw(points: list[tuple[float, Score]], path: Path) -> None:
    figure = Figure(figsize=(6.5, 3.4), layout="constrained")
    axes, times = figure.subplots(), [seconds for seconds, _ in points]
    axes.plot(times, [score.success for _, score in points], "o-")
    bounds = zip(*(score.success_interval for _, score in points), strict=True)
    axes.fill_between(times, *bounds, alpha=0.2)
    for share, (seconds, score) in zip(SHARES, points, strict=True):
        place = {"xytext": (2, -16), "textcoords": "offset points"}
        axes.annotate(NAMES.get(share, ""), (seconds, score.success), **place)
    axes.set(xscale="log", xlabel="Training time on two cores [s]", ylabel="Within 1 mm")
    axes.set_xlim(0.8 * times[0], 3 * times[-1])
    axes.set_xticks(TIMES, map(str, TIMES))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--out", type=Path, default=Path("runs/budgets"))
    flags = parser.parse_args()
    print("| budget | steps | training | success | collided or broke a limit |")
    draw([point(share, flags.episodes, flags.out) for share in SHARES], flags.out / "budgets.png")
