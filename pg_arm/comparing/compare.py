"""Running a comparison: one run a core, until each method has all its seeds."""

import contextlib
import dataclasses
import operator
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tqdm import tqdm

from pg_arm.comparing.job import run_job
from pg_arm.comparing.plots import draw_curves, draw_variances
from pg_arm.comparing.results import RESULT_NAME, Result, markdown_table, read_result
from pg_arm.extensions import imported, short_name
from pg_arm.learning.method import choose_method, method_names
from pg_arm.runs.folder import RunFolder, settled_settings
from pg_arm.runs.log import read_metrics, write_rows
from pg_arm.settings import NameOrClass, TrainSettings
from pg_arm.vec_env.gym import env_maker
from pg_arm.vec_env.spaces import SpaceAdapter
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import write_file
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.parallel.worker import Worker
from pg_arm_envs.tasks.protocol import choose_task

MAX_SEEDS = 100


@dataclass(frozen=True)
class Comparison:
    """A finished comparison. `results` has each method's runs, and `table` is Markdown."""

    folder: Path
    results: dict[str, list[Result]]
    table: str


def compare(
    algos: Sequence[NameOrClass] = (),
    seeds: int = 3,
    out: str | Path = "comparison",
    settings: TrainSettings | None = None,
    *,
    resume: bool = False,
    quiet: bool = False,
) -> Comparison:
    """Train and score each method on each seed, and write a table and plots to `out`.

    Args:
        algos: By default, every method that can learn the actions. Classes serve too.
        settings: What the runs share; by default the Panda and the quick budget. Its `workers`
            runs go at once, and its `seed` is the first.
        resume: Keep what `out` holds, and do the rest. More methods or seeds may be added.
    """
    settings, folder = imported(settings or TrainSettings(budget="quick")), RunFolder.at(out)
    require(1 <= seeds <= MAX_SEEDS, "seeds", seeds, f"from 1 to {MAX_SEEDS}")
    if not (resume or folder.is_empty()):
        raise PgArmError(f"{folder.path} is in use. Choose another --out, or go on by --resume.")
    runs = _jobs(settings, _usable(algos, settings), seeds, folder.path)
    if not settings.env and folder.is_empty():
        load_arm(settings)  # Refuse a bad description once, and not once a run.
    with folder.locked():
        jobs = [job for jobs in runs.values() for job in jobs]
        _run_all(
            [job for job in jobs if not Path(str(job.out), RESULT_NAME).exists()],
            settings.workers,
            quiet,
        )
        folders = {algo: [Path(str(job.out)) for job in jobs] for algo, jobs in runs.items()}
        return _report(folders, settings, folder.path)


def _usable(algos: Sequence[NameOrClass], settings: TrainSettings) -> dict[str, NameOrClass]:
    """The methods, by the names that their folders and rows get."""
    discrete = False
    if settings.env:
        with contextlib.closing(env_maker(settings.env)()) as env:
            discrete = SpaceAdapter.of(env).spaces.discrete
    usable: dict[str, NameOrClass] = {}
    for algo in algos or method_names():
        asked = imported(dataclasses.replace(settings, algo=algo))
        method = choose_method(asked)
        if refusal := method.refusal(discrete):
            if algos:
                raise PgArmError(refusal)
        elif usable.setdefault(method.name, asked.algo) != asked.algo:
            raise PgArmError(f"Two of the methods are called {method.name}. Rename one.")
    return usable


def _jobs(
    asked: TrainSettings, algos: dict[str, NameOrClass], seeds: int, out: Path
) -> dict[str, list[TrainSettings]]:
    """New runs follow those that `out` holds, which may have had other defaults than today's."""
    begun = {}
    for folder in (RunFolder(path.parent) for path in sorted(out.glob("*/settings.toml"))):
        run = folder.stored_settings()
        if (name := short_name(run.algo)) in algos:
            same_run = dataclasses.replace(asked, algo=algos[name], seed=run.seed)
            begun[name] = settled_settings(same_run, folder, resume=True)
    shared = dataclasses.replace(asked, sim=next(iter(begun.values()), asked).sim)

    def job(name: str, seed: int) -> TrainSettings:
        folder, like = str(out / f"{name}-{seed}"), begun.get(name, shared)
        return dataclasses.replace(like, algo=algos[name], seed=seed, out=folder, workers=1)

    return {name: [job(name, asked.seed + n) for n in range(seeds)] for name in algos}


def _run_all(jobs: list[TrainSettings], workers: int, quiet: bool) -> None:
    """Each in a process of its own. One run's failure does not stop the others."""
    started: list[Worker] = []

    def run(job: TrainSettings) -> None:
        started.append(worker := Worker.holding(partial, [(run_job, job)]))
        with contextlib.closing(worker):
            worker.ask(operator.call, [()])
            worker.answer()

    with ThreadPoolExecutor(workers) as threads:
        try:
            runs = {threads.submit(run, job): job.out for job in jobs}
            list(tqdm(as_completed(runs), total=len(jobs), unit="run", disable=quiet))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            for worker in started:
                worker.end()
    if failures := [f"{out}: {run.exception()}" for run, out in runs.items() if run.exception()]:
        raise PgArmError(f"{len(failures)} run(s) failed; the others are kept. {failures[0]}")


def _report(runs: dict[str, list[Path]], settings: TrainSettings, out: Path) -> Comparison:
    results = {algo: list(map(read_result, folders)) for algo, folders in runs.items()}
    table = markdown_table(results, choose_task(settings.task).tolerance)
    write_file(out / "table.md", table.encode())
    everyone = [result for runs in results.values() for result in runs]
    write_rows(
        out / "results.csv", [{"algo": r.algo, "seed": r.seed, **r.figures()} for r in everyone]
    )
    logs = {
        a: [read_metrics(RunFolder(run).metrics) for run in folders] for a, folders in runs.items()
    }
    seeds = len(everyone) // len(results)
    over = f"mean of {seeds} seeds, with 95% intervals" if seeds > 1 else "one seed"
    subject = settings.env or Path(settings.robot).name
    draw_curves(logs, f"{subject}: {over}", out / "curves.png")
    if "reinforce" in results:
        draw_variances(results["reinforce"], out / "variance.png")
    return Comparison(out, results, table)
