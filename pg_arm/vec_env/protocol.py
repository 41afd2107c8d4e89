"""What the collector needs of a batch of environments."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.env.step_result import StepResult


@dataclass(frozen=True)
class Spaces:
    """Observations are flat. Actions are `actions` numbers in ±1, or one of `actions` choices.

    Attributes:
        parts: For an arm, the width of each named part of the observation, in their order.
    """

    observations: int
    actions: int
    discrete: bool
    parts: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of_arm(cls, parts: dict[str, slice], joints: int) -> "Spaces":
        widths = {name: part.stop - part.start for name, part in parts.items()}
        return cls(sum(widths.values()), joints, False, widths)


class VecEnv(Protocol):
    """Environments that each begin a new episode as soon as one ends."""

    count: int
    spaces: Spaces

    @property
    def ticks_per_step(self) -> int:
        """How many control ticks, each discounted once, a step now stands for."""

    def prepare(self, progress: float) -> bool:
        """Called before each iteration. True if every episode has to begin again."""

    def restart(self, rng: np.random.Generator) -> Array:
        """Begin every episode anew; return the first observations."""

    def advance(self, action: Array, rng: np.random.Generator) -> tuple[StepResult, Array]:
        """What `action` led to, from before any reset, and the observations to go on from."""

    def scores(self, result: StepResult, row: int) -> dict[str, float] | None:
        """What to log of an episode that has just ended; None if it is not a fair sample."""

    def snapshot(self) -> dict[str, Any]: ...

    def restore(self, snapshot: dict[str, Any]) -> None: ...

    def close(self) -> None: ...
