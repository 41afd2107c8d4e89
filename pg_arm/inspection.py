"""What pg_arm makes of a description, before any training."""

import contextlib
import textwrap
from pathlib import Path

import numpy as np

from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.base.files import replacing, require_writable
from pg_arm_envs.build.load import load_arm, load_visuals
from pg_arm_envs.env.sampler import EpisodeSampler
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.tasks.protocol import choose_task

WORKSPACE_POINTS = 1500


def inspect(robot: str | Path | RobotSettings = "panda", picture: str | Path | None = None) -> Arm:
    """The arm model that training would use. `picture` is a PNG of it at home, in its workspace."""
    settings = robot if isinstance(robot, RobotSettings) else RobotSettings(robot=str(robot))
    path = require_writable(picture, ".png") if picture else None
    arm = load_arm(settings)
    if path:
        _draw(arm, settings, path)
    return arm


def describe(arm: Arm) -> str:
    """The chain, limits, tool, reach, ignored pairs and assumptions, as text."""
    description, limits, names = arm.description, arm.limits, arm.rig.part_names
    table = [
        ["joint", "moves", "unit", "lower", "upper", "home", "speed", "accel.", "effort", "kg"]
    ]
    numbers = [
        limits.lower,
        limits.upper,
        arm.home,
        limits.velocity,
        limits.acceleration,
        limits.effort,
    ]
    for joint, segment, row in zip(
        description.joints, description.segments[1:], np.transpose(numbers), strict=True
    ):
        figures = [f"{round(value, 3) + 0:.4g}" for value in (*row, segment.inertia.mass)]
        table.append([joint.name, segment.name, "m" if joint.slides else "rad", *figures])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    rows = [
        "  ".join(f"{cell:{'<' if i < 3 else '>'}{widths[i]}}" for i, cell in enumerate(row))
        for row in table
    ]
    offset = f", offset by {arm.tool_offset.tolist()} m" if arm.tool_offset.any() else ""
    ignored = "; ".join(
        f"{names[first]} and {names[second]}" for first, second in arm.ignored_pairs
    )
    notes = [textwrap.fill(n, 100, initial_indent="- ", subsequent_indent="  ") for n in arm.notes]
    return "\n".join([
        f"{description.name}: {len(description.joints)} joints from '{names[0]}'",
        "", *rows, "",
        f"tool link: {description.tool_link}{offset}",
        f"reach: {arm.reach:.3f} m",
        f"spare payload that the limits allow for: {arm.spare_payload:g} kg",
        f"the guard watches {len(arm.guarded.pairs)} pairs of shapes",
        f"obstacles: {', '.join(obstacle.name for obstacle in arm.rig.obstacles) or 'none'}",
        f"ignored collision pairs, besides neighbours: {ignored or 'none'}",
        "assumptions:" if notes else "assumptions: none", *notes,
    ])  # fmt: skip


def _draw(arm: Arm, settings: RobotSettings, path: Path) -> None:
    from PIL import Image

    from pg_arm_envs.view.camera import Camera
    from pg_arm_envs.view.render_state import RenderState

    task = choose_task("reach").of(arm, EnvSettings.control_hz)
    with contextlib.closing(EpisodeSampler(arm, task)) as sampler:
        poses = sampler.goal_poses(np.random.default_rng(0), WORKSPACE_POINTS)
        tool, *goals = sampler.poses.kinematics.tool_position(np.vstack([arm.home, poses]))
    caption = f"{arm.description.name} at home; reach {arm.reach:.2f} m; dots: workspace"
    with (
        contextlib.closing(Camera(arm, load_visuals(arm, settings))) as camera,
        replacing(path) as draft,
    ):
        moment = RenderState(arm.home, tool, {"goal_position": tool}, np.zeros((0, 3)), caption)
        Image.fromarray(camera.picture(moment, dots=goals)).save(draft)
