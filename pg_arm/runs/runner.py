"""The training loop. It owns timing, logging and saving; a method owns only its update."""

import contextlib
import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from pg_arm.config import read_toml
from pg_arm.learning import distributed
from pg_arm.learning.collector import Collector, Diverged
from pg_arm.learning.method import Iteration, Method
from pg_arm.learning.networks import Optimiser
from pg_arm.learning.products import quick_products
from pg_arm.runs.checkpoint import Checkpoint, save_checkpoint
from pg_arm.runs.edits import require_unedited
from pg_arm.runs.folder import RunFolder
from pg_arm.runs.log import Log, write_rows
from pg_arm.runs.monitors import Monitor
from pg_arm.vec_env.protocol import VecEnv
from pg_arm_deploy.base.checks import require

CHECKPOINT_SECONDS = 5.0  # about the most that an interruption loses, unless saving is slow
# A slower save comes less often in proportion, down to once a minute. Among shapes, it holds 50 MB.
USUAL_SAVE_SECONDS, MAX_SLOWNESS = 0.05, 12


@contextlib.contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """Seed torch and keep each operation on one thread; afterwards, put both back."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]), threadpool_limits(1, "blas"):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


class Runner:
    """Goes on from the folder's checkpoint, or else from `init`'s weights. Use in `repeatable`."""

    def __init__(
        self, method: Method, env: VecEnv, folder: RunFolder, seed: int, init: str | None = None
    ) -> None:
        self._settings, self._folder = method.settings, folder
        self._trained_with: dict[str, Any] = {}
        self.learner = method.learner(env.spaces)
        if distributed.rank():  # The ranks begin with the same weights, and then explore apart.
            torch.manual_seed(hash((seed, distributed.rank())))
        self.collector = Collector(env, self._settings.discount, self._settings.normalise, seed)
        self.log, self.seconds = Log(self._settings.steps), 0.0
        if checkpoint := distributed.broadcast(self._stored):
            stored = checkpoint.progress["ranks"]
            require(
                distributed.count() == len(stored),
                "The number of ranks",
                distributed.count(),
                f"this run's {len(stored)}",
            )
            checkpoint.restore(self.learner, env.spaces)
            self.collector.restore(checkpoint.collector(distributed.rank(), env.spaces))
            torch.set_rng_state(torch.from_numpy(stored[str(distributed.rank())]["torch_rng"]))
            self.log.restore(checkpoint.progress["log"])
            self.seconds = checkpoint.progress["seconds"]
        elif init:
            source = distributed.broadcast(lambda: Checkpoint(RunFolder.at(init).checkpoint))
            source.warm_start(self.learner, env.spaces)
            stored = source.collector(0, env.spaces)
            stats = {name: stored[name] for name in ("observation_stats", "return_stats")}
            self.collector.restore(self.collector.snapshot() | stats | {"episodes": None})

    def run(self, workers: int, monitors: Sequence[Monitor]) -> None:
        if self._folder.settings.exists():
            self._trained_with = read_toml(self._folder.settings)
        self._save()
        began = time.monotonic() - self.seconds
        due = time.monotonic() + CHECKPOINT_SECONDS
        try:
            with ThreadPoolExecutor(1) as executor:
                while self.collector.steps < self._settings.steps:
                    # The ranks' gradients must meet in one order, which two threads would not keep.
                    self._iterate(executor if workers > 1 and distributed.count() == 1 else None)
                    self.seconds = (now := time.monotonic()) - began
                    if row := self.log.close_row(self.collector.steps, self.seconds):
                        for monitor in monitors:
                            monitor(row)
                    if distributed.all_reduce_mean(torch.tensor(now - due)) >= 0:
                        self._save()
                        slowness = (time.monotonic() - now) / USUAL_SAVE_SECONDS
                        due = now + CHECKPOINT_SECONDS * min(max(slowness, 1), MAX_SLOWNESS)
            self._save()
        except Diverged as cause:
            raise Diverged(
                f"Training stopped at step {self.collector.steps:,}: {cause}. The last good "
                f"checkpoint stays in {self._folder.path}. A lower learning rate may help."
            ) from None

    def _iterate(self, executor: ThreadPoolExecutor | None) -> None:
        progress = self.collector.steps / self._settings.steps
        if self.collector.env.prepare(progress):
            self.collector.restart()
        for part in vars(self.learner).values():
            if self._settings.anneal and isinstance(part, Optimiser):
                part.scale_learning_rate(1 - progress)
        with self.collector.shared(), quick_products(self._settings.hidden):
            metrics = self.learner.iterate(Iteration(self.collector, progress, executor))
        for name, value in metrics.items():
            if not math.isfinite(value):
                raise Diverged(f"the {name.replace('_', ' ')} is {value}")
        for row in (*self.collector.finished, metrics):
            self.log.add(row)
        self.collector.finished.clear()

    def _stored(self) -> Checkpoint | None:
        if not (self._folder.checkpoint.exists() or self._folder.metrics.exists()):
            return None
        checkpoint = Checkpoint(self._folder.checkpoint)
        if self._folder.settings.exists():
            require_unedited(self._folder, checkpoint)
        return checkpoint

    def _save(self) -> None:
        own = {"collector": self.collector.snapshot(), "torch_rng": torch.get_rng_state().numpy()}
        parts = distributed.all_gather(own)
        if distributed.rank():
            return
        progress = {
            "spaces": vars(self.collector.env.spaces),
            "ranks": {str(rank): part for rank, part in enumerate(parts)},
            "log": self.log.snapshot(),
            "seconds": self.seconds,
            "settings": self._trained_with,
        }
        save_checkpoint(self._folder.checkpoint, self.learner, progress)
        write_rows(self._folder.metrics, self.log.rows)
