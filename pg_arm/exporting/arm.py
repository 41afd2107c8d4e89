"""An actor and the control law around it, as a file with its metadata."""

import contextlib
from functools import partial
from pathlib import Path
from typing import Any

import torch

from pg_arm.exporting.check import check_arm_file
from pg_arm.exporting.graphs import ArmGraph
from pg_arm.exporting.marked import Marked
from pg_arm.runs.stored_arm import ARM_KEY
from pg_arm.settings import TrainSettings
from pg_arm_deploy.base.arrays import named_leaves
from pg_arm_deploy.controller import LIMIT_KEYS, OUTPUTS
from pg_arm_deploy.export import export_module
from pg_arm_deploy.inputs import OPTIONS
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.control.rest_latch import finest_tolerance
from pg_arm_envs.env.sampler import EpisodeSampler
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import task_name


def export_arm(
    actor: torch.nn.Module, arm: Arm, settings: TrainSettings, metadata: dict[str, Any], path: Path
) -> None:
    law = ControlLaw.of(arm, settings.task, settings.sim)
    graph = ArmGraph(Marked(actor), law)
    example = {name: torch.ones(2, *shape) for name, shape in graph.input_shapes.items()}
    example["state"] *= 0
    limits = dict(zip(LIMIT_KEYS, (v.tolist() for v in vars(arm.limits).values()), strict=True))
    metadata = metadata | limits | {
        "task": task_name(settings.task),
        "robot": arm.description.name,
        "joint_names": arm.description.joint_names,
        "tool_link": arm.description.tool_link,
        "tool_offset": arm.tool_offset.tolist(),
        "control_hz": settings.sim.control_hz,
        "home": arm.home.tolist(),
        "tolerance": max(law.task.tolerance, finest_tolerance(arm, settings.sim.disturbances)),
        "named_poses": arm.named_poses,
        "jerk_limit": law.limiter.jerk,
        "smoothing_ticks": law.limiter.window,
        "state_layout": named_leaves(law.state_widths()),
        "guard": settings.sim.guard,
        "action_mode": settings.sim.action_mode,
        "observe": settings.sim.observe,
        "disturbances": vars(settings.sim.disturbances.for_payload(arm.spare_payload)),
    }  # fmt: skip
    spheres = settings.sim.spheres(law.task.among_obstacles)
    with contextlib.closing(
        EpisodeSampler(arm, law.task, spheres, shapes=settings.sim.max_shapes)
    ) as sampler:
        check, model = partial(check_arm_file, actor, law, sampler), {ARM_KEY: arm.to_json()}
        export_module(graph, example, OUTPUTS, metadata, path, check, model, OPTIONS)
