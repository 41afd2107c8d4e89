"""pg-arm eval"""

import dataclasses
import importlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import tyro

import pg_arm
from pg_arm.cli.flags import ArmCheck, find_local_modules, parse
from pg_arm_deploy.errors import PgArmError

if TYPE_CHECKING:
    from pg_arm.evaluation import Score
    from pg_arm.objective import GymScore


@dataclass(frozen=True, kw_only=True)
class Eval(ArmCheck):
    """Score an exported file on episodes of 6 s, from random starts to random goals."""

    policy: tyro.conf.Positional[str]
    """A run's folder or an .onnx file."""
    episodes: int = 500
    seed: int = 0
    tolerance_mm: float = 1.0
    span: float = 1.0
    """Draw starts and goals from this middle share of each joint's range."""
    workers: int = 2
    env_module: str | None = None
    """A module to import first, which registers the policy's Gymnasium environment."""
    json: bool = False
    """Print only JSON."""


def main(arguments: Sequence[str]) -> int:
    flags = parse("eval", Eval, arguments)
    if flags.env_module:
        find_local_modules(f"{flags.env_module}:")
        try:
            importlib.import_module(flags.env_module)
        except ImportError as error:
            raise PgArmError(f"Cannot import {flags.env_module}: {error}.") from None
    options = (flags.episodes, flags.seed, flags.tolerance_mm, flags.span, flags.workers)
    score = pg_arm.evaluate(flags.policy, *options, flags.expected())
    print(json.dumps(dataclasses.asdict(score)) if flags.json else in_words(score))
    return 0


def in_words(score: "Score | GymScore") -> str:
    from pg_arm.objective import GymScore

    if isinstance(score, GymScore):
        return (
            f"Mean return on {score.env}: {score.mean_return:.4g} ± {score.standard_error:.2g} "
            f"(standard error, {score.episodes} episodes)"
        )
    low, high = score.success_interval
    return (
        f"Within {score.tolerance_mm:g} mm: {score.success:.1%} of {score.episodes} episodes "
        f"(95% interval {low:.1%} to {high:.1%})\n"
        f"  final error [mm]   {percentiles_in_words(score.error_mm)}\n"
        f"  settling time [s]  {percentiles_in_words(score.settling_seconds)}\n"
        f"  collided {score.collided:.1%}, broke a limit {score.broke_limits:.1%}"
    )


def percentiles_in_words(values: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in values.items()) or "none"
