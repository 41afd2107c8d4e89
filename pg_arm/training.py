"""The main job: from settings to a run's folder with a policy in it."""

import contextlib
import dataclasses
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pg_arm.config import settings_toml
from pg_arm.exporting.export import export
from pg_arm.extensions import imported, short_name
from pg_arm.learning import distributed
from pg_arm.learning.method import choose_method
from pg_arm.runs.curve import draw_learning_curve
from pg_arm.runs.folder import RunFolder, earlier_folders, new_folder, settled_settings
from pg_arm.runs.monitors import progress_bar, tensorboard
from pg_arm.runs.runner import Runner, repeatable
from pg_arm.runs.specialising import GENERATED_SHARE, with_specialising_defaults
from pg_arm.runs.stored_arm import read_arm, store_arm
from pg_arm.runs.stored_scene import as_stored, scene_toml
from pg_arm.runs.warm_start import fitted_to_source, require_same_joints
from pg_arm.settings import TrainSettings
from pg_arm.vec_env.arm import COARSE_HZ, ArmVecEnv
from pg_arm.vec_env.gym import GymVecEnv, MakeEnv, env_maker
from pg_arm.vec_env.protocol import VecEnv
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import write_file
from pg_arm_deploy.scene import Scene
from pg_arm_envs.build.load import load_arm, load_visuals
from pg_arm_envs.env.scene_sources import loaded_scene
from pg_arm_envs.env.sharded import ShardedEnv
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.parallel.worker import meanwhile

MIN_COMPILED_STEPS = 20_000  # A shorter run is over on NumPy before a compiler would be.


@dataclass(frozen=True)
class Trained:
    """A finished run.

    Attributes:
        seconds: The time spent in training alone.
        wrote: Whether this process wrote the files; under `torchrun`, only rank 0 does.
    """

    folder: Path
    policy: Path
    steps: int
    seconds: float
    wrote: bool


def train(
    settings: TrainSettings | None = None,
    *,
    resume: bool = False,
    make_env: MakeEnv | None = None,
    quiet: bool = False,
    built_arm: Callable[[], Arm] | None = None,
) -> Trained:
    """Train, and export the policy.

    Args:
        resume: Go on with the run that these settings began, to exactly the weights that it
            would have reached unbroken. If it stored nothing, it begins.
        make_env: Makes the environment that `settings.env` names, if that is not registered.
        quiet: Show neither the progress bar nor what was assumed about the arm.
        built_arm: Gives `load_arm(settings)`, for a caller that has begun on it.
    """
    settings = imported(settings or TrainSettings())
    if make_env and not settings.env:
        raise PgArmError("make_env needs a name for its environment in settings.env.")
    with distributed.joined(), contextlib.ExitStack() as stack:
        leads = distributed.rank() == 0
        prepare = partial(_prepared, settings, resume, quiet, built_arm)
        settings, folder, arm, scene = distributed.broadcast(prepare)
        if leads and not settings.out:
            stack.callback(folder.remove_if_unused)
        method = choose_method(settings).per_rank()
        stack.enter_context(repeatable(settings.seed))
        # A resumed run reads its copy, and must meet the very numbers that it began with.
        trained_in = scene if scene is None or folder.scene.exists() else as_stored(scene)
        env = make_vec_env(settings, arm, make_env, trained_in)
        stack.enter_context(contextlib.closing(env))
        runner = Runner(method, env, folder, settings.seed, settings.init)
        if leads:  # Only now, with every input accepted, is anything written.
            stack.enter_context(folder.locked())
            _record(settings, folder, arm, resume)
            if scene and not folder.scene.exists():
                write_file(folder.scene, scene_toml(scene))
        with contextlib.ExitStack() as showing:
            steps, budget, monitors = runner.collector.steps, method.settings.steps, []
            if leads and not quiet:
                monitors.append(showing.enter_context(progress_bar(steps, budget)))
            if leads and settings.tensorboard:
                monitors.append(showing.enter_context(tensorboard(folder.path, steps)))
            runner.run(settings.workers, monitors)
        env.close()
        if leads:
            _finish(settings, runner, folder, arm)
    return Trained(folder.path, folder.policy, runner.collector.steps, runner.seconds, leads)


def make_vec_env(
    settings: TrainSettings,
    arm: Arm | None,
    make_env: MakeEnv | None = None,
    scene: Scene | None = None,
) -> VecEnv:
    chosen = choose_method(settings).per_rank().settings
    if arm is None:
        return GymVecEnv(env_maker(make_env or str(settings.env)), chosen.envs)
    workers = settings.workers if distributed.count() == 1 else 1
    strides = [settings.sim.control_hz // COARSE_HZ] * (chosen.coarse_share > 0)
    made = (arm, settings.task, settings.sim, chosen.envs, workers, chosen.failure_share)
    worth_compiling = chosen.steps >= MIN_COMPILED_STEPS
    episodes = ShardedEnv(*made, strides, worth_compiling, scene, GENERATED_SHARE)
    return ArmVecEnv(episodes, chosen.coarse_share, chosen.model_share)


def _prepared(
    settings: TrainSettings, resume: bool, quiet: bool, built_arm: Callable[[], Arm] | None
) -> tuple[TrainSettings, RunFolder, Arm | None, Scene | None]:
    folder = RunFolder.at(settings.out) if settings.out else None
    if settings.init and not (folder and folder.checkpoint.exists()):
        settings = with_specialising_defaults(fitted_to_source(settings, settings.init))
    if resume and not folder:
        folder = next(filter(partial(_began, settings), earlier_folders(settings)), None)
    if folder:
        settings = settled_settings(settings, folder, resume)
    scene = None if settings.scene is None else loaded_scene(settings.scene, settings.task)
    if settings.env:
        arm = None
    elif folder and (folder.arm.exists() or folder.checkpoint.exists()):
        arm = read_arm(folder.arm)
    else:
        arm = built_arm() if built_arm else load_arm(settings)
        if settings.init:
            require_same_joints(arm, settings.init)
        for note in () if quiet else arm.notes:
            print(f"note: {note}", file=sys.stderr)
    return _spelled_out(settings), folder or new_folder(settings), arm, scene


def _began(settings: TrainSettings, folder: RunFolder) -> bool:
    """Whether these settings, defaults and all, began the run in `folder`."""
    if folder.differences(settings) or settings.init != folder.stored_settings().init:
        return False
    if folder.is_format_1():  # Its method had other defaults, so only what is given can count.
        return True
    return not folder.differences(_spelled_out(settings))


def _spelled_out(settings: TrainSettings) -> TrainSettings:
    """With the method's defaults written in, so that a stored run outlives a change of them."""
    method = choose_method(settings)
    return dataclasses.replace(settings, steps=method.settings.steps, tuning=method.tuning())


def _record(settings: TrainSettings, folder: RunFolder, arm: Arm | None, resume: bool) -> None:
    settled_settings(settings, folder, resume)  # Another process may have got here first.
    if not folder.settings.exists():
        write_file(folder.settings, settings_toml(dataclasses.replace(settings, out=None)))
    if arm and not folder.arm.exists():
        store_arm(folder, arm, None if arm.preset else load_visuals(arm, settings))


def _finish(settings: TrainSettings, runner: Runner, folder: RunFolder, arm: Arm | None) -> None:
    subject = arm.description.name if arm else settings.env
    try:
        title = f"{short_name(settings.algo)} on {subject}"
        drawn = meanwhile(draw_learning_curve, runner.log.rows, title, folder.curve)
        try:
            export(folder.path, task=settings.task, algo=settings.algo)
        finally:
            drawn()
    except Exception as error:
        raise PgArmError(
            f"Training is complete and saved, but exporting failed: {error}\n"
            f"Try again with `pg-arm export {folder.path}`."
        ) from error
