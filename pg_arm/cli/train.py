"""pg-arm train"""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pg_arm
from pg_arm.cli.flags import peek
from pg_arm.settings import TrainSettings
from pg_arm_deploy.cli.flags import find_local_modules, narrowed, parse

SCORED_EPISODES, SCORED_GYM_EPISODES = 128, 20


@dataclass(frozen=True, kw_only=True)
class Train(TrainSettings):
    """Train a controller, and export it as policy.onnx in the run's folder."""

    config: str | None = None
    """A TOML file of settings. Flags outrank it."""
    resume: bool = False
    """Go on with a run that was interrupted."""


def main(program: str, arguments: Sequence[str]) -> int:
    began, base = time.monotonic(), TrainSettings()
    out, config = peek(arguments, "--out"), peek(arguments, "--config")
    if "--resume" in arguments and out and (stored := Path(out, "settings.toml")).is_file():
        base = pg_arm.load_settings(stored)
    if config:
        base = pg_arm.load_settings(config, base)
    flags = parse(program, Train, arguments, Train(**vars(base)))
    settings = narrowed(flags, TrainSettings)
    find_local_modules(settings.env)

    trained = pg_arm.train(settings, resume=flags.resume)
    if not trained.wrote:
        return 0
    folder = shlex.quote(str(trained.folder))
    print(f"Trained {trained.steps:,} steps in {trained.seconds:.0f} s.")
    print(f"Wrote {trained.policy}, {time.monotonic() - began:.0f} s after the start.")
    print(f"The learning curve is {trained.folder / 'learning_curve.png'}.", flush=True)
    episodes = SCORED_GYM_EPISODES if settings.env else SCORED_EPISODES
    print(pg_arm.evaluate(trained.policy, episodes, workers=settings.workers).in_words())
    if not settings.env:
        print(f"Watch it: {shlex.quote(_program())} play {folder}")
    return 0


def _program() -> str:
    """This command as the user can type it again, also where it is not on their PATH."""
    script = Path(sys.executable).with_name("pg-arm")
    return "pg-arm" if shutil.which("pg-arm") or not script.exists() else os.path.relpath(script)
