"""pg-arm train"""

import dataclasses
import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pg_arm
from pg_arm.cli.flags import find_own_modules, peek
from pg_arm.extensions import all_named_again, is_importing, without_imports
from pg_arm.runs.folder import RunFolder
from pg_arm.runs.warm_start import source_defaults
from pg_arm.settings import TrainSettings
from pg_arm_deploy.cli.flags import narrowed, parse
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.parallel.worker import meanwhile, reusing_workers

SCORED_EPISODES, SCORED_GYM_EPISODES = 128, 20
SCORED_SCENES = 64  # Each costs far more time and memory than an episode in open space.


@dataclass(frozen=True, kw_only=True)
class Train(TrainSettings):
    """Train a controller, and export it as policy.onnx in the run's folder."""

    config: str | None = None
    """A TOML file of settings. Flags outrank it."""
    resume: bool = False
    """Go on with a run that was interrupted."""


def main(program: str, arguments: Sequence[str]) -> int:
    began = time.monotonic()
    stored = _stored_defaults(arguments)
    base = without_imports(stored)
    if config := peek(arguments, "--config"):
        base = pg_arm.load_settings(config, base)
    flags = parse(program, Train, arguments, Train(**vars(base)))
    settings = narrowed(flags, TrainSettings)
    all_named_again(stored, settings)
    find_own_modules(settings)
    if settings.workers == 1 or "WORLD_SIZE" in os.environ:
        return _train_and_score(settings, flags.resume, None, began)
    with reusing_workers():  # One builds the arm while this process imports torch.
        is_new_arm = not (settings.env or settings.init or flags.resume)
        arm = meanwhile(load_arm, settings.robot_only()) if is_new_arm else None
        return _train_and_score(settings, flags.resume, arm, began)


def _train_and_score(
    settings: TrainSettings, resume: bool, built_arm: Callable[[], Arm] | None, began: float
) -> int:
    trained = pg_arm.train(settings, resume=resume, built_arm=built_arm)
    if not trained.wrote:
        return 0
    folder = shlex.quote(str(trained.folder))
    print(f"Trained {trained.steps:,} steps in {trained.seconds:.0f} s.")
    print(f"Wrote {trained.policy}, {time.monotonic() - began:.0f} s after the start.")
    print(f"The learning curve is {trained.folder / 'learning_curve.png'}.", flush=True)
    on_arm = SCORED_SCENES if settings.task == "scene" else SCORED_EPISODES
    episodes = SCORED_GYM_EPISODES if settings.env else on_arm
    task = settings.task if is_importing(settings.task) else None
    print(pg_arm.evaluate(trained.policy, episodes, workers=settings.workers, task=task).in_words())
    if not settings.env:
        again = f" --task {task}" if task else ""
        print(f"Watch it: {shlex.quote(_program())} play {folder}{again}")
    return 0


def _stored_defaults(arguments: Sequence[str]) -> TrainSettings:
    """The settings of the run to resume, or else of the one to start from, if there is either."""
    config = peek(arguments, "--config")
    given = pg_arm.load_settings(config) if config else TrainSettings()
    out, init = peek(arguments, "--out") or given.out, peek(arguments, "--init") or given.init
    if "--resume" in arguments and out and (folder := RunFolder.at(out)).settings.is_file():
        return dataclasses.replace(folder.stored_settings(), init=None)
    return source_defaults(init) if init else TrainSettings()


def _program() -> str:
    """This command as the user can type it again, also where it is not on their PATH."""
    script = Path(sys.executable).with_name("pg-arm")
    return "pg-arm" if shutil.which("pg-arm") or not script.exists() else os.path.relpath(script)
