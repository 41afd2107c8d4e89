"""pg-arm compare"""

from collections.abc import Sequence
from dataclasses import dataclass

import tyro

import pg_arm
from pg_arm.cli.flags import find_own_modules, peek
from pg_arm.settings import TrainSettings
from pg_arm_deploy.cli.flags import narrowed, parse


@dataclass(frozen=True, kw_only=True)
class Compare(TrainSettings):
    """Train several methods over several seeds, one run a core, and write a table and plots."""

    algo: tyro.conf.Suppress[str] = "ppo"
    algos: tuple[str, ...] = ()
    """By default, every method that can learn the actions. Name your own as module:Class."""
    seeds: int = 3
    out: str = "comparison"
    """The folder for the runs, the table and the plots."""
    config: str | None = None
    """A TOML file of settings that the runs share. Flags outrank it."""
    resume: bool = False
    """Go on with a comparison that was interrupted, or add methods or seeds to one."""


def main(program: str, arguments: Sequence[str]) -> int:
    base = TrainSettings(budget="quick", out=Compare.out)
    if config := peek(arguments, "--config"):
        base = pg_arm.load_settings(config, base)
    flags = parse(program, Compare, arguments, Compare(**vars(base)))
    algos = [name for word in flags.algos for name in word.split(",") if name]
    find_own_modules(flags, *algos)
    done = pg_arm.compare(
        algos, flags.seeds, flags.out, narrowed(flags, TrainSettings), resume=flags.resume
    )
    print(f"{done.table}\nThe table and the plots are in {done.folder}.")
    return 0
