"""From a run's checkpoint to a checked ONNX file, and from that to C."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from pg_arm.exporting.arm import export_arm
from pg_arm.exporting.check import check_gym_file
from pg_arm.exporting.graphs import Deployed, GymGraph, observation_parts
from pg_arm.extensions import named_again, stored_name
from pg_arm.learning.method import choose_method
from pg_arm.learning.normalise import RunningMeanStd
from pg_arm.runs.checkpoint import Checkpoint
from pg_arm.runs.edits import require_unedited
from pg_arm.runs.folder import RunFolder
from pg_arm.runs.runner import repeatable
from pg_arm.runs.stored_arm import read_arm
from pg_arm.settings import NameOrClass, TrainSettings
from pg_arm.vec_env.protocol import Spaces
from pg_arm.vec_env.spaces import SpaceAdapter
from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.c.sources import export_c
from pg_arm_deploy.export import export_module


def export(
    run: str | Path,
    out: str | Path | None = None,
    *,
    format: Literal["onnx", "c"] = "onnx",
    overwrite: bool = False,
    task: NameOrClass | None = None,
    algo: NameOrClass | None = None,
) -> Path:
    """Write the policy of a run's latest checkpoint to `out`, by default its policy.onnx.

    Args:
        format: With `c`, write an exported policy as C into the folder `out`. `run` may then be
            an .onnx file.
        overwrite: Replace `out` even if it holds another policy.
        task: The class or its `module:Class`, if the run has a task of your own; likewise `algo`.
    """
    require(format in ("onnx", "c"), "format", format, "onnx or c")
    if format == "c":
        if not out:
            raise PgArmError("C needs --out, the folder for policy.h and policy.c.")
        return export_c(run, out, overwrite)
    folder = RunFolder.at(run)
    settings = named_again(folder.stored_settings(), {"task": task, "algo": algo})
    path = Path(out or folder.policy).expanduser()
    if path.suffix != ".onnx":
        raise PgArmError(f"{path} must end in .onnx.")
    is_own = path.parent.resolve() / path.name == folder.path.resolve() / folder.policy.name
    if overwrite or is_own or not path.is_file():
        _write_policy(folder, settings, path)
        return path
    with tempfile.TemporaryDirectory() as scratch:
        _write_policy(folder, settings, fresh := Path(scratch, path.name))
        if fresh.read_bytes() != path.read_bytes():
            raise PgArmError(f"{path} holds something else. Choose another --out, or --overwrite.")
    return path


def _write_policy(folder: RunFolder, settings: TrainSettings, path: Path) -> None:
    checkpoint, method = Checkpoint(folder.checkpoint), choose_method(settings)
    require_unedited(folder, checkpoint)
    arm, spaces = None if settings.env else read_arm(folder.arm), checkpoint.spaces
    if arm:
        spaces = Spaces.of_arm(observation_parts(arm, settings), len(arm.home))
    collector = checkpoint.collector(0, spaces)
    metadata = {
        "algo": stored_name(settings.algo),
        "seed": settings.seed,
        "steps": collector["steps"],
    }
    with repeatable(settings.seed), torch.no_grad():
        learner = method.learner(spaces)
        checkpoint.restore(learner, spaces)
        stats = RunningMeanStd(**collector["observation_stats"])
        actor = Deployed(learner.actor, stats.normaliser() if method.settings.normalise else None)
        if arm:
            export_arm(actor, arm, settings, metadata, path)
        else:
            adapter = SpaceAdapter(**collector["episodes"]["env"]["adapter"], spaces=spaces)
            metadata |= {"task": "gymnasium", "env": settings.env}
            _export_gym(GymGraph(actor, adapter), _observations(adapter, stats), metadata, path)


def _export_gym(graph: GymGraph, observations: Array, metadata: dict[str, Any], path: Path) -> None:
    check = partial(check_gym_file, graph, observations)
    example = {"observation": torch.tensor(observations[:2])}
    export_module(graph, example, ["action"], metadata, path, check)


def _observations(adapter: SpaceAdapter, stats: RunningMeanStd) -> Array:
    """Plausible observations to check a file on."""
    rng = np.random.default_rng(0)
    if adapter.states is not None:
        return float32(rng.choice(adapter.states, 32))
    flat = rng.normal(stats.mean, np.sqrt(stats.variance), (32, len(stats.mean)))
    return float32(flat.reshape(32, *adapter.observation_shape))
