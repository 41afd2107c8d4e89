"""How a run went."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

Ending = Literal["finished", "interrupted", "fault"]


@dataclass(frozen=True)
class RunReport:
    """Times are p50, p95, p99 and max, over the last 100,000 ticks.

    Attributes:
        cause: What went wrong, if `ending` is a fault.
        status: moving, reached or blocked, as the run came to its end; `reason` says why.
        at_rest: Whether the commands were brought to a standstill.
        final_error_mm: From the last good reading to the goal.
        vetoes: The ticks at which the collision guard braked in place of the network's step.
        latency_ms: From asking for a reading to having its target.
        jitter_ms: How late the loop woke for a send.
        log_problem: Why the flight log is not whole, if it is not.
        dry_run: Whether nothing was sent, so that the status and the error are only predicted.
        target_gap: If the arm stopped following, how far a joint's last target was left from its
            last reading [rad or m].
    """

    ending: Ending
    cause: str | None
    status: str
    reason: str
    at_rest: bool
    ticks: int
    seconds: float
    final_error_mm: float | None
    vetoes: int
    latency_ms: dict[str, float]
    jitter_ms: dict[str, float]
    missed_deadlines: int
    log_problem: str | None
    dry_run: bool = False
    target_gap: float | None = None

    def in_words(self) -> str:
        error = "unknown" if self.final_error_mm is None else f"{self.final_error_mm:.3f} mm"
        return (
            f"{self.ending.capitalize()} after {self.ticks} ticks, {self.seconds:.2f} s; "
            f"{self._arm_in_words()}.\n"
            f"  status            {self.status}. {self.reason}\n"
            f"  final error       {error}\n"
            f"  guard's vetoes    {self.vetoes}\n"
            f"  latency [ms]      {percentiles_in_words(self.latency_ms)}\n"
            f"  jitter [ms]       {percentiles_in_words(self.jitter_ms)}\n"
            f"  missed deadlines  {self.missed_deadlines}"
        ) + (f"\n  the flight log is not whole: {self.log_problem}" if self.log_problem else "")

    def _arm_in_words(self) -> str:
        if self.dry_run:
            return "this was a dry run, so the arm has not moved"
        if not self.at_rest:
            return "the arm could not be braked"
        if self.target_gap is not None:
            return (
                f"the arm did not follow, and its target is {self.target_gap:.3f} from its reading"
            )
        return "its commands were brought to rest" if self.cause else "the arm is holding still"


def milliseconds(seconds: Collection[float]) -> dict[str, float]:
    found = 1e3 * np.percentile(list(seconds) or [0], [50, 95, 99, 100])
    return dict(zip(("p50", "p95", "p99", "max"), found.tolist(), strict=True))


def percentiles_in_words(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in values.items()) or "none"
