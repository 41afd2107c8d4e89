"""Learning from remembered transitions: what the off-policy methods share."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from pg_arm.learning.collector import Act, Collector, Transitions
from pg_arm.learning.method import MethodSettings
from pg_arm.vec_env.protocol import Spaces
from pg_arm_deploy.base.checks import require

MAX_BYTES = 1_000_000_000  # The buffer is in every checkpoint.


@dataclass(frozen=True, kw_only=True)
class ReplaySettings(MethodSettings):
    updates: int
    rollout: int = 1
    batch: int = 256
    buffer: int = 100_000
    warmup: int = 1000
    target_rate: float = 0.01


class ReplayBuffer:
    """A ring of the latest transitions, and the cycle of adding to it and learning from it.

    Attributes:
        updates: How many batches it has handed out.
    """

    def __init__(self, spaces: Spaces, settings: ReplaySettings) -> None:
        self._spaces, self._settings = spaces, settings
        self._columns: list[Tensor] = []
        self._added = self.updates = 0
        added_at_once = settings.envs * settings.rollout
        most = MAX_BYTES // (4 * (2 * spaces.observations + spaces.actions + 3))
        holds = added_at_once <= settings.buffer <= most
        require(holds, "tuning.buffer", settings.buffer, f"from {added_at_once:,} to {most:,} here")

    def collect_and_update(
        self, collector: Collector, explore: Act, update: Callable[[Transitions], dict[str, float]]
    ) -> dict[str, float]:
        """Add a rollout, then `update` on random batches; return its mean metrics."""
        settings, metrics = self._settings, defaultdict(list)
        warming_up = self._added < settings.warmup
        self.add(
            collector.rollout(self._at_random if warming_up else explore, settings.rollout).flat()
        )
        for _ in range(0 if warming_up else settings.updates):
            self.updates += 1
            for name, value in update(self.sample(settings.batch)).items():
                metrics[name].append(value)
        return {name: fmean(values) for name, values in metrics.items()}

    def add(self, steps: Transitions) -> None:
        self._columns = self._columns or self._allocated(steps)
        rows = (self._added + torch.arange(len(steps.reward))) % self._settings.buffer
        for column, values in zip(self._columns, steps, strict=True):
            column.index_copy_(0, rows, values)
        self._added += len(rows)

    def sample(self, count: int) -> Transitions:
        rows = torch.randint(min(self._added, self._settings.buffer), (count,))
        return Transitions(*(column.index_select(0, rows) for column in self._columns))

    def state_dict(self) -> dict[str, Any]:
        # A slice would be saved with all of the storage behind it.
        full = self._added >= self._settings.buffer
        columns = [column if full else column[: self._added].clone() for column in self._columns]
        return {"columns": columns, "added": self._added, "updates": self.updates}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._columns, self._added = [], 0
        if state["columns"]:
            self.add(Transitions(*state["columns"]))
        self._added, self.updates = state["added"], state["updates"]

    def _allocated(self, like: Transitions) -> list[Tensor]:
        return [column.new_empty(self._settings.buffer, *column.shape[1:]) for column in like]

    def _at_random(self, observation: Tensor) -> Tensor:
        if self._spaces.discrete:
            return torch.randint(self._spaces.actions, (len(observation),))
        return 2 * torch.rand(len(observation), self._spaces.actions) - 1
