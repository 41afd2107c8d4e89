"""pg_arm and its peers, in one run and in turns.

    pip install ".[benchmark]" && pip install --no-deps panda-gym
    python benchmarks/peers.py [race] [trainers] [environments] [workers] [--quick] [--out race.png]

The race is to a working controller, and draws success against training time. The other parts
compare rates. No time includes starting up, or compiling the control law. tick.py times a tick.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

import pg_arm
import rates
import rivals

PEER, BORROWER = "Stable-Baselines3 on panda-gym: touches 50 mm", "Stable-Baselines3 on ours: 1 mm"
OURS = "pg_arm: holds 1 mm"
EPISODES, SPAN = 256, 0.8
TIMES = (0.5, 1, 2, 5, 10, 20)
PARTS = ("race", "trainers", "environments", "workers")


def ours(budget: str, seed: int, out: Path) -> tuple[float, float]:
    trained = pg_arm.train(pg_arm.TrainSettings(budget=budget, seed=seed, out=str(out)), quiet=True)
    return trained.seconds, pg_arm.evaluate(out, EPISODES, span=SPAN).success


def race(seeds: int, folder: Path) -> dict[str, list[rivals.Curve]]:
    curves = defaultdict(list)
    for seed in range(seeds):
        curves[PEER].append(rivals.on_panda_gym(seed))
        curves[OURS].append([ours(b, seed, folder / f"{b}{seed}") for b in ("quick", "standard")])
        curves[BORROWER].append(rivals.on_our_environment(seed))
    return curves


def tabulate(curves: dict[str, list[rivals.Curve]]) -> None:
    """Each contender's last point, but both of ours."""
    ends = {name: [curve[-1] for curve in curves[name]] for name in (PEER, BORROWER)}
    for index, budget in enumerate(("quick", "standard")):
        ends[f"{OURS}, {budget}"] = [curve[index] for curve in curves[OURS]]
    print("\nTraining time, success, and the peer's time over it")
    for name, points in ends.items():
        seconds, success = np.transpose(points)
        ratio = np.transpose(ends[PEER])[0] / seconds
        shares = ", ".join(f"{share:.1%}" for share in success)
        print(f"  {name:48} {rates.spread(seconds, ' s')}  {shares}  {rates.spread(ratio, '×')}")


def draw(curves: dict[str, list[rivals.Curve]], path: str) -> None:
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    for colour, (name, runs) in enumerate(curves.items()):
        for run in runs:
            label = name if run is runs[0] else None
            axes.plot(*np.transpose(run), "o-", color=f"C{colour}", markersize=3, label=label)
    axes.set(
        xscale="log", xlabel="Training time on two cores [s]", ylabel="Success", ylim=(0, 1.02)
    )
    axes.set_xticks(TIMES, map(str, TIMES))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=2, fontsize="small")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--quick", action="store_true", help="two seeds, and three rounds")
    parser.add_argument("--out", default="race.png")
    flags = parser.parse_args()
    if unknown := set(flags.parts) - set(PARTS):
        parser.error(f"There is no part {min(unknown)}.")
    for part in flags.parts or PARTS:
        if part != "race":
            getattr(rates, part)(rates.QUICK_ROUNDS if flags.quick else rates.ROUNDS)
            continue
        with tempfile.TemporaryDirectory() as scratch:
            found = race(2 if flags.quick else flags.seeds, Path(scratch))
        tabulate(found)
        draw(found, flags.out)
