"""Showing a run while it goes: a progress bar, and TensorBoard."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from tqdm import tqdm

from pg_arm.runs.log import Row
from pg_arm_deploy.base.errors import PgArmError

Monitor = Callable[[Row], None]
SHOWN = {"success": "success {:.1%}", "error_mm": "error {:.2f} mm", "return": "return {:.4g}"}


@contextlib.contextmanager
def progress_bar(steps: int, budget: int) -> Iterator[Monitor]:
    layout = "{percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} steps, {remaining} left{postfix}"
    with tqdm(
        total=budget, initial=steps, unit_scale=True, bar_format=layout, smoothing=0.1
    ) as bar:

        def show(row: Row) -> None:
            if shown := [text.format(row[name]) for name, text in SHOWN.items() if name in row]:
                bar.set_postfix_str(", ".join(shown[:2]), refresh=False)
            bar.update(min(row["steps"], budget) - bar.n)

        yield show


@contextlib.contextmanager
def tensorboard(folder: Path, steps: int) -> Iterator[Monitor]:
    try:
        from tensorboardX import SummaryWriter
    except ImportError:
        raise PgArmError(
            'TensorBoard logging needs an extra: pip install ".[tensorboard]"'
        ) from None

    # What a broken run logged after its last checkpoint is about to be logged again.
    with SummaryWriter(str(folder / "tensorboard"), purge_step=steps + 1, flush_secs=5) as writer:

        def show(row: Row) -> None:
            for name in row.keys() - {"steps"}:
                writer.add_scalar(name, row[name], int(row["steps"]))

        yield show
