"""pg-arm eval"""

import dataclasses
import importlib
import json
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import tyro

import pg_arm
from pg_arm.cli.flags import ArmCheck
from pg_arm.evaluation.settings import EvalSettings
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.cli.flags import find_local_modules, narrowed, parse

NOT_ACCEPTED = 3


@dataclass(frozen=True, kw_only=True)
class Eval(ArmCheck, EvalSettings):
    """Score an exported file from random starts to random goals, also in a cell of your own."""

    policy: tyro.conf.Positional[str]
    """A run's folder or an .onnx file."""
    report: str | None = None
    """Write the acceptance report to this .html file."""
    min_success: float | None = None
    """Exit with status 3 below this share of successes, or if a command broke a limit."""
    max_collided: float | None = None
    """Likewise, above this share of collisions."""
    max_error_mm: float | None = None
    """Likewise, if the final error's 95th percentile is above this."""
    workers: int = 2
    task: str | None = None
    """The policy's task as module:Class, if it is your own."""
    env_module: str | None = None
    """A module to import first, which registers the policy's Gymnasium environment."""
    json: bool = False
    """Print only JSON."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Eval, arguments)
    bounds = {"min_success": 1, "max_collided": 1, "max_error_mm": math.inf}
    given = {name: value for name in bounds if (value := getattr(flags, name)) is not None}
    for name, value in given.items():
        require(0 <= value <= bounds[name], name, value, f"from 0 to {bounds[name]}")
    if flags.env_module:
        find_local_modules(f"{flags.env_module}:")
        try:
            importlib.import_module(flags.env_module)
        except ImportError as error:
            raise PgArmError(f"Cannot import {flags.env_module}: {error}.") from None
    find_local_modules(flags.task)
    options = {name: getattr(flags, name) for name in ("workers", "report", "task")}
    options |= vars(narrowed(flags, EvalSettings))
    score = pg_arm.evaluate(flags.policy, robot=flags.expected(), **options)
    print(json.dumps(dataclasses.asdict(score)) if flags.json else score.in_words())
    shortfalls = score.shortfalls(**given) if given else []
    for shortfall in shortfalls:
        print(f"not accepted: {shortfall}", file=sys.stderr)
    return NOT_ACCEPTED if shortfalls else 0
