"""From a run's checkpoint to a checked ONNX file."""

import contextlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pg_arm.graphs import ArmGraph, Deployed, GymGraph
from pg_arm.learning.method import choose_method
from pg_arm.learning.scaling import Moments
from pg_arm.problems.gym_spaces import Coding
from pg_arm.problems.problem import Spaces
from pg_arm.runs.checkpoint import Checkpoint
from pg_arm.runs.folder import RunFolder
from pg_arm.runs.runner import repeatable
from pg_arm.settings import TrainSettings
from pg_arm.stored_arm import ARM_KEY, read_arm
from pg_arm_deploy.arrays import Array, float32
from pg_arm_deploy.controller import INPUTS, LIMIT_KEYS, OUTPUTS, Controller
from pg_arm_deploy.errors import PgArmError
from pg_arm_deploy.export import export_module
from pg_arm_deploy.policy_file import PolicyFile
from pg_arm_envs.arm import Arm
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.draws import Draws
from pg_arm_envs.playback import Playback

CHECK_EPISODES, CHECK_TICKS = 8, 60
CHECK_SHARE, CHECK_TOLERANCE = 0.95, 1e-4


def export(run: str | Path, out: str | Path | None = None) -> Path:
    """Write the policy of a run's latest checkpoint to `out`, by default its policy.onnx."""
    folder = RunFolder(Path(run).expanduser())
    settings, path = folder.stored_settings(), Path(out or folder.policy).expanduser()
    if path.suffix != ".onnx":
        raise PgArmError(f"{path} must end in .onnx.")
    checkpoint, method = Checkpoint(folder.checkpoint), choose_method(settings)
    collector, spaces = checkpoint.progress["collector"], Spaces(**checkpoint.progress["spaces"])
    metadata = {"algo": settings.algo, "seed": settings.seed, "steps": collector["steps"]}
    with repeatable(settings.seed), torch.no_grad():
        learner = method.learner(spaces)
        checkpoint.restore(learner)
        seen = Moments(**collector["observations_seen"])
        actor = Deployed(learner.actor, seen.scaler() if method.settings.normalise else None)
        if settings.env:
            coding = Coding(**collector["problem"]["coding"], spaces=spaces)
            metadata |= {"task": "gymnasium", "env": settings.env}
            _export_gym(GymGraph(actor, coding), _observations(coding, seen), metadata, path)
        else:
            export_arm(actor, read_arm(folder.arm), settings, metadata, path)
    return path


def export_arm(
    actor: torch.nn.Module, arm: Arm, settings: TrainSettings, metadata: dict[str, Any], path: Path
) -> None:
    graph = ArmGraph(actor, ControlLaw.of(arm, settings.sim))
    widths = (len(arm.home), 3, graph.state_size)
    example = {name: torch.zeros(2, width) for name, width in zip(INPUTS, widths, strict=True)}
    limits = dict(zip(LIMIT_KEYS, (v.tolist() for v in vars(arm.limits).values()), strict=True))
    metadata = metadata | limits | {
        "task": settings.task,
        "robot": arm.description.name,
        "joint_names": arm.description.joint_names,
        "tool_link": arm.description.tool_link,
        "tool_offset": arm.tool_offset.tolist(),
        "control_hz": settings.sim.control_hz,
        "home": arm.home.tolist(),
    }  # fmt: skip
    check = partial(_check_in_closed_loop, graph, arm)
    export_module(graph, example, OUTPUTS, metadata, path, check, {ARM_KEY: arm.to_json()})


def _check_in_closed_loop(graph: ArmGraph, arm: Arm, file: PolicyFile) -> None:
    """Drive PyBullet arms with the file, and ask torch what it would have done at each tick."""
    controller = Controller(file)
    with contextlib.closing(Draws(arm)) as draws:
        starts, goals, _ = draws.draw(np.random.default_rng(0), CHECK_EPISODES)
    state, exported, expected = torch.zeros(CHECK_EPISODES, graph.state_size), [], []
    with contextlib.closing(Playback(controller, arm, CHECK_EPISODES)) as playback:
        playback.begin(starts)
        for _ in range(CHECK_TICKS):
            tick = playback.tick(goals)
            reading, goal = torch.tensor(float32(tick.reading)), torch.tensor(float32(goals))
            expected.append(np.hstack(graph(reading, goal, state)))
            state = torch.tensor(controller.state)
            exported.append(np.hstack([tick.command, state]))
    _require_same(np.vstack(exported), np.vstack(expected))


def _export_gym(graph: GymGraph, observations: Array, metadata: dict[str, Any], path: Path) -> None:
    def check(file: PolicyFile) -> None:
        (action,) = file.session.run(None, {"observation": observations})
        _require_same(action, graph(torch.tensor(observations)).numpy())

    example = {"observation": torch.tensor(observations[:2])}
    export_module(graph, example, ["action"], metadata, path, check)


def _observations(coding: Coding, seen: Moments) -> Array:
    """Plausible observations to check a file on."""
    rng = np.random.default_rng(0)
    if coding.states is not None:
        return float32(rng.choice(coding.states, 32))
    flat = rng.normal(seen.mean, np.sqrt(seen.variance), (32, len(seen.mean)))
    return float32(flat.reshape(32, *coding.observation_shape))


def _require_same(exported: Array, expected: Array) -> None:
    """Rounding can tip a near tie in a few cases, whereas a wrong graph is wrong in most."""
    gaps = np.abs(exported - expected) / np.maximum(np.abs(expected), 1)
    gap = np.quantile(gaps.reshape(len(gaps), -1).max(axis=1), CHECK_SHARE)
    if not gap <= CHECK_TOLERANCE:
        raise PgArmError(f"The exported graph differs from torch by {gap:.2g}, so it was not kept.")
