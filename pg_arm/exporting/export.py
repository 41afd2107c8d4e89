"""From a run's checkpoint to a checked ONNX file."""

import contextlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pg_arm.exporting.graphs import ArmGraph, Deployed, GymGraph
from pg_arm.learning.method import choose_method
from pg_arm.learning.normalise import RunningMeanStd
from pg_arm.runs.checkpoint import Checkpoint
from pg_arm.runs.folder import RunFolder
from pg_arm.runs.runner import repeatable
from pg_arm.runs.stored_arm import ARM_KEY, read_arm
from pg_arm.settings import TrainSettings
from pg_arm.vec_env.protocol import Spaces
from pg_arm.vec_env.spaces import SpaceAdapter
from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.controller import LIMIT_KEYS, OUTPUTS, Controller, Signals
from pg_arm_deploy.export import export_module
from pg_arm_deploy.policy_file import PolicyFile
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.control.stall import StallDetector
from pg_arm_envs.env.closed_loop import ClosedLoop
from pg_arm_envs.env.sampler import EpisodeSampler
from pg_arm_envs.model.arm import Arm

CHECK_EPISODES, CHECK_TICKS = 16, 20
CHECK_TOLERANCE = 1e-4
# Rounding tips a near tie in a few cases, and the guard's nearest corners often tie exactly.
# A wrong graph is wrong in nearly all, as the arms are checked only while they move.
AGREEING_SHARE, AGREEING_ARM_SHARE = 0.95, 0.25


def export(run: str | Path, out: str | Path | None = None) -> Path:
    """Write the policy of a run's latest checkpoint to `out`, by default its policy.onnx."""
    folder = RunFolder(Path(run).expanduser())
    settings, path = folder.stored_settings(), Path(out or folder.policy).expanduser()
    if path.suffix != ".onnx":
        raise PgArmError(f"{path} must end in .onnx.")
    checkpoint, method = Checkpoint(folder.checkpoint), choose_method(settings)
    collector = checkpoint.progress["ranks"]["0"]["collector"]
    spaces = Spaces(**checkpoint.progress["spaces"])
    metadata = {"algo": settings.algo, "seed": settings.seed, "steps": collector["steps"]}
    with repeatable(settings.seed), torch.no_grad():
        learner = method.learner(spaces)
        checkpoint.restore(learner)
        seen = RunningMeanStd(**collector["observations_seen"])
        actor = Deployed(learner.actor, seen.normaliser() if method.settings.normalise else None)
        if settings.env:
            coding = SpaceAdapter(**collector["problem"]["coding"], spaces=spaces)
            metadata |= {"task": "gymnasium", "env": settings.env}
            _export_gym(GymGraph(actor, coding), _observations(coding, seen), metadata, path)
        else:
            export_arm(actor, read_arm(folder.arm), settings, metadata, path)
    return path


def export_arm(
    actor: torch.nn.Module, arm: Arm, settings: TrainSettings, metadata: dict[str, Any], path: Path
) -> None:
    law = ControlLaw.of(arm, settings.task, settings.sim)
    graph = ArmGraph(actor, law, StallDetector.of(arm, settings.sim.control_hz, law.task.tolerance))
    example = {name: torch.ones(2, *shape) for name, shape in graph.input_shapes.items()}
    example["state"] *= 0
    limits = dict(zip(LIMIT_KEYS, (v.tolist() for v in vars(arm.limits).values()), strict=True))
    metadata = metadata | limits | {
        "task": settings.task,
        "robot": arm.description.name,
        "joint_names": arm.description.joint_names,
        "tool_link": arm.description.tool_link,
        "tool_offset": arm.tool_offset.tolist(),
        "control_hz": settings.sim.control_hz,
        "home": arm.home.tolist(),
        "tolerance": law.task.tolerance,
        "guard": settings.sim.guard,
        "disturbances": vars(settings.sim.disturbances.for_payload(arm.spare_payload)),
    }  # fmt: skip
    with contextlib.closing(EpisodeSampler(arm, law.task, settings.sim.max_obstacles)) as sampler:
        check = partial(_check_in_closed_loop, graph, sampler)
        export_module(graph, example, OUTPUTS, metadata, path, check, {ARM_KEY: arm.to_json()})


def _check_in_closed_loop(graph: ArmGraph, sampler: EpisodeSampler, file: PolicyFile) -> None:
    """Drive PyBullet arms with the file, and ask torch what it would have done at each tick."""
    controller, rng = Controller(file), np.random.default_rng(0)
    cases = sampler.fresh(rng, CHECK_EPISODES)
    state = np.zeros((CHECK_EPISODES, *graph.input_shapes["state"]))
    given, exported, signals = [], [], len(Signals._fields)
    with contextlib.closing(ClosedLoop(controller, sampler.arm, CHECK_EPISODES)) as closed_loop:
        closed_loop.begin(cases["start"], rng)
        for ticks in range(CHECK_TICKS):
            goal = sampler.task.goal_at(cases, np.full(1, ticks / controller.control_hz))
            tick = closed_loop.tick(goal)
            given.append([tick.reading, *goal.values(), state])
            state = np.asarray(controller.state)
            exported.append(np.hstack([tick.command, state[:, :signals]]))
    inputs = (torch.tensor(float32(np.concatenate(column))) for column in zip(*given, strict=True))
    command, next_state = graph(*inputs)
    expected = np.hstack([command, next_state[:, :signals]])
    _require_same(np.vstack(exported), expected, AGREEING_ARM_SHARE)


def _export_gym(graph: GymGraph, observations: Array, metadata: dict[str, Any], path: Path) -> None:
    def check(file: PolicyFile) -> None:
        (action,) = file.session.run(None, {"observation": observations})
        _require_same(action, graph(torch.tensor(observations)).numpy(), AGREEING_SHARE)

    example = {"observation": torch.tensor(observations[:2])}
    export_module(graph, example, ["action"], metadata, path, check)


def _observations(coding: SpaceAdapter, seen: RunningMeanStd) -> Array:
    """Plausible observations to check a file on."""
    rng = np.random.default_rng(0)
    if coding.states is not None:
        return float32(rng.choice(coding.states, 32))
    flat = rng.normal(seen.mean, np.sqrt(seen.variance), (32, len(seen.mean)))
    return float32(flat.reshape(32, *coding.observation_shape))


def _require_same(exported: Array, expected: Array, share: float) -> None:
    gaps = np.abs(exported - expected) / np.maximum(np.abs(expected), 1)
    gap = np.quantile(gaps.reshape(len(gaps), -1).max(axis=1), share)
    if not gap <= CHECK_TOLERANCE:
        raise PgArmError(f"The exported graph differs from torch by {gap:.2g}, so it was not kept.")
