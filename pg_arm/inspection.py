"""What pg_arm makes of a description, before any training."""

import contextlib
import shlex
import textwrap
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_assets.urdf.companions import find_companions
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
    description, names = arm.description, arm.rig.part_names
    offset = f", offset by {arm.tool_offset.tolist()} m" if arm.tool_offset.any() else ""
    ignored = "; ".join(f"{names[a]} and {names[b]}" for a, b in arm.ignored_pairs)
    mimics = [
        f"{joint.name} mimics {mimic.leader}, times {mimic.multiplier:g} plus {mimic.offset:g}"
        for joint in description.moving_joints
        if (mimic := joint.mimic)
    ]
    hand = description.gripper
    gripper = [
        f"gripper joint {name}: open at {hand.open[name]:.4g}, closed at {hand.closed[name]:.4g}"
        for name in hand.open
    ] if hand else []  # fmt: skip
    poses = [f"named poses: {', '.join(arm.named_poses)}"] if arm.named_poses else []
    notes = [textwrap.fill(n, 100, initial_indent="- ", subsequent_indent="  ") for n in arm.notes]
    return "\n".join([
        f"{description.name}: {len(description.joints)} joints from '{names[0]}'",
        "", *_joint_table(arm), "", *mimics, *gripper, *poses,
        f"tool link: {description.tool_link}{offset}",
        f"reach: {arm.reach:.3f} m",
        f"spare payload that the limits allow for: {arm.spare_payload:g} kg",
        f"the guard watches {len(arm.guarded.pairs)} pairs of shapes",
        f"obstacles: {', '.join(dict.fromkeys(x.name for x in arm.rig.obstacles)) or 'none'}",
        f"ignored collision pairs, besides neighbours: {ignored or 'none'}",
        "assumptions:" if notes else "assumptions: none", *notes,
    ])  # fmt: skip


def unused_companions(arm: Arm, settings: RobotSettings) -> list[str]:
    """A line for each MoveIt file beside the description, of a kind that the settings lack."""
    if settings.preset:
        return []
    names = arm.description.joint_names + arm.rig.part_names[1 : arm.description.tool_segment + 1]
    named = {"--srdf": settings.srdf, "--moveit-limits": settings.moveit_limits}
    found = find_companions(Path(settings.robot).expanduser(), names)
    return [
        f"found beside the description, and used only if named: {flag} {shlex.quote(str(path))}"
        for flag, paths in found.items()
        for path in paths
        if not named[flag]
    ]


def _joint_table(arm: Arm) -> list[str]:
    description, limits = arm.description, arm.limits
    moved = zip(description.moving_joints, description.segments[1:], strict=True)
    segments = [segment for joint, segment in moved if not joint.mimic]
    words = {
        "joint": description.joint_names,
        "moves": [segment.name for segment in segments],
        "unit": ["m" if joint.prismatic else "rad" for joint in description.joints],
    }
    numbers: dict[str, Iterable[float]] = {
        "lower": limits.lower,
        "upper": limits.upper,
        "home": arm.home,
        "speed": limits.velocity,
        "accel.": limits.acceleration,
        **({"jerk": [x or np.inf for x in arm.stated_jerk]} if any(arm.stated_jerk) else {}),
        "effort": limits.effort,
        "kg": [segment.inertia.mass for segment in segments],
    }
    columns = [[title, *cells] for title, cells in words.items()]
    columns += [[title, *(f"{round(x, 3) + 0:.5g}" for x in xs)] for title, xs in numbers.items()]
    aligned = [
        [f"{cell:{'<' if index < len(words) else '>'}{max(map(len, column))}}" for cell in column]
        for index, column in enumerate(columns)
    ]
    return ["  ".join(row) for row in zip(*aligned, strict=True)]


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
        state = RenderState(arm.home, tool, {"goal_position": tool}, caption)
        Image.fromarray(camera.picture(state, dots=goals)).save(draft)
