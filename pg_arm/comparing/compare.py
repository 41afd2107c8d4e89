"""Running a comparison: one run a core, until each method has all its seeds."""

import contextlib
import dataclasses
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from tqdm import tqdm

from pg_arm.comparing.plots import draw_curves, draw_variances
from pg_arm.comparing.results import RESULT_NAME, Result, markdown_table, read_result
from pg_arm.config import as_table
from pg_arm.learning.method import choose_method, method_names
from pg_arm.runs.folder import RunFolder, settled_settings
from pg_arm.runs.log import read_metrics, write_rows
from pg_arm.settings import TrainSettings
from pg_arm.vec_env.gym import env_maker
from pg_arm.vec_env.spaces import SpaceAdapter
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import write_file
from pg_arm_envs.build.load import load_arm

MAX_SEEDS = 100


@dataclass(frozen=True)
class Comparison:
    """A finished comparison. `results` has each method's runs, and `table` is Markdown."""

    folder: Path
    results: dict[str, list[Result]]
    table: str


def compare(
    algos: Sequence[str] = (),
    seeds: int = 3,
    out: str | Path = "comparison",
    settings: TrainSettings | None = None,
    *,
    resume: bool = False,
    quiet: bool = False,
) -> Comparison:
    """Train and score each method on each seed, and write a table and plots to `out`.

    Args:
        algos: By default, every method that can learn the problem's actions.
        settings: What the runs share; by default the Panda and the quick budget. Its `workers`
            runs go at once, and its `seed` is the first.
        resume: Keep what `out` holds, and do the rest. More methods or seeds may be added.
    """
    settings, folder = settings or TrainSettings(budget="quick"), RunFolder(Path(out).expanduser())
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
        return _report(folders, settings.env or Path(settings.robot).name, folder.path)


def _usable(algos: Sequence[str], settings: TrainSettings) -> list[str]:
    discrete = False
    if settings.env:
        with contextlib.closing(env_maker(settings.env)()) as env:
            discrete = SpaceAdapter.of(env).spaces.discrete
    names = dict.fromkeys(algos or method_names())
    methods = [choose_method(dataclasses.replace(settings, algo=name)) for name in names]
    for method in methods if algos else ():
        if refusal := method.refusal(discrete):
            raise PgArmError(refusal)
    return [method.name for method in methods if not method.refusal(discrete)]


def _jobs(
    asked: TrainSettings, algos: list[str], seeds: int, out: Path
) -> dict[str, list[TrainSettings]]:
    """New runs follow those that `out` holds, which may have had other defaults than today's."""
    stored = [RunFolder(path.parent) for path in sorted(out.glob("*/settings.toml"))]
    by_algo = {}
    for folder in stored:
        run = folder.stored_settings()
        if run.algo in algos:
            same_run = dataclasses.replace(asked, algo=run.algo, seed=run.seed)
            by_algo[run.algo] = settled_settings(same_run, folder, resume=True)
    shared = dataclasses.replace(asked, sim=next(iter(by_algo.values()), asked).sim)
    return {
        algo: [
            dataclasses.replace(
                by_algo.get(algo, shared), algo=algo, seed=seed, workers=1,
                out=str(out / f"{algo}-{seed}"),
            )
            for seed in range(asked.seed, asked.seed + seeds)
        ]
        for algo in algos
    }  # fmt: skip


def _run_all(jobs: list[TrainSettings], workers: int, quiet: bool) -> None:
    """One run's failure does not stop the others."""
    waiting, failures = jobs[::-1], []
    running: list[_Process] = []
    with tqdm(total=len(jobs), unit="run", disable=quiet) as bar:
        try:
            while waiting or running:
                while waiting and len(running) < workers:
                    running.append(_Process(waiting.pop()))
                time.sleep(0.1)
                for process in [process for process in running if process.has_ended()]:
                    running.remove(process)
                    if complaint := process.end():
                        failures.append(f"{process.job.out}: {complaint}")
                    bar.update()
        finally:
            for process in running:
                process.end()
    if failures:
        raise PgArmError(f"{len(failures)} run(s) failed; the others are kept. {failures[0]}")


class _Process:
    def __init__(self, job: TrainSettings) -> None:
        self.job, self._complaints = job, tempfile.TemporaryFile()  # noqa: SIM115
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-W", "ignore", "-m", "pg_arm.comparing.job"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._complaints,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
            bufsize=0,
        )
        assert self._child.stdin
        self._child.stdin.write(msgspec.json.encode(as_table(job)) + b"\n")

    def has_ended(self) -> bool:
        return self._child.poll() is not None

    def end(self) -> str:
        """Why it failed, if it did."""
        self._child.kill()
        self._child.communicate()
        with self._complaints as file:
            file.seek(0)
            text, status = file.read().decode(errors="replace").strip(), self._child.returncode
        return (text or f"It ended with status {status}.") if status else ""


def _report(runs: dict[str, list[Path]], subject: str, out: Path) -> Comparison:
    results = {algo: list(map(read_result, folders)) for algo, folders in runs.items()}
    table = markdown_table(results)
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
    draw_curves(logs, f"{subject}: {over}", out / "curves.png")
    if "reinforce" in results:
        draw_variances(results["reinforce"], out / "variance.png")
    return Comparison(out, results, table)
