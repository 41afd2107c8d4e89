"""Reading the runs of format 1, which pg_arm 0.1.0 stored. These tables must never change."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from pg_arm.settings import TrainSettings
from pg_arm_assets.cell import Cell
from pg_arm_deploy.base.errors import PgArmError

# A run that stores one of these may have been started without naming it.
SIM_DEFAULTS = {
    "action_mode": "scaled", "observe": "all", "reward": "dense", "control_hz": 30, "substeps": 1,
    "episode_seconds": 6.0, "guard": True, "max_obstacles": 4,
    "weights.progress": 1.0, "weights.success": 3.0, "weights.collision": 6.0,
    "weights.joint_limits": 3.0, "weights.acceleration": 0.01,
    "disturbances.delay_ms": [0, 100], "disturbances.jitter_ms": [0, 10],
    "disturbances.noise": [0, 5e-4], "disturbances.resolution": [0, 5e-4],
    "disturbances.gain": [0.06, 0.15], "disturbances.dropped": [0, 0.05],
}  # fmt: skip


def observation_widths(task: str, observe: str, joints: int) -> dict[str, int]:
    """The observation's parts in their order, which a checkpoint of format 1 does not record."""
    turns = task in ("pose", "axis")
    widths = dict.fromkeys(("joint_position", "near_limit", "joint_sine", "joint_cosine"), joints)
    if observe == "all":
        widths |= {"speed": joints, "scaled_step": joints, "caution": 1}
    widths |= {"nearness": 1, "way_out": joints, "tool_position": 3}
    widths |= {"goal": {"pose": 12, "axis": 6}.get(task, 3), "goal_direction": 6 if turns else 3}
    widths |= {"log_error": 1, "least_squares_direction": joints, "log_leverage": 1}
    widths |= dict.fromkeys(("free_direction", "swing_sine", "swing_cosine"), joints)
    if turns:
        widths |= {"way": joints, "way_length": 1, "way_miss": 1}
    if task == "obstacles":
        widths["obstacles"] = 3 * (joints + 9)
    return widths


def migrate_checkpoint(content: dict[str, Any], settings: TrainSettings) -> None:
    """To format 2, in place. An arm's running episodes are dropped, as the env's state differs."""
    learner, progress = content["learner"], content["progress"]
    content["learner"] = {n.replace("descent", "optimiser"): part for n, part in learner.items()}
    spaces = progress["spaces"]
    if not settings.env:
        task, observe = str(settings.task), settings.sim.observe
        spaces["parts"] = observation_widths(task, observe, spaces["actions"])
        if sum(spaces["parts"].values()) != spaces["observations"]:
            raise ValueError("The settings are not the checkpoint's.")
    for rank in progress["ranks"].values():
        collector = rank["collector"]
        collector["observation_stats"] = collector.pop("observations_seen")
        collector["return_stats"] = collector.pop("returns_seen")
        episodes = {name: collector.pop(name) for name in ("observation", "returns")}
        episodes["env"] = env = collector.pop("problem")
        if settings.env:
            env["adapter"] = env.pop("coding")
        collector["episodes"] = episodes if settings.env else None


def cell_edits(cell: Cell, arm_file: Path) -> list[str]:
    """The settings of `cell` that a stored arm does not keep to. Format 1 has no other record."""
    try:
        arm = json.loads(arm_file.read_bytes())
        limits, rig = arm["limits"], arm["rig"]
    except (OSError, ValueError, KeyError, TypeError):
        raise PgArmError(f"{arm_file} is missing or damaged.") from None
    joints = [joint["name"] for joint in rig["description"]["joints"]]

    def within(values: list[float], ranges: dict[str, tuple[float, float]]) -> bool:
        by_joint = dict(zip(joints, values, strict=True))
        return all(a - 1e-9 <= by_joint.get(n, np.nan) <= b + 1e-9 for n, (a, b) in ranges.items())

    def capped(limit: str, caps: dict[str, float]) -> bool:
        return within(limits[limit], {name: (0, cap) for name, cap in caps.items()})

    stored = {box["name"]: [box["lower"], box["upper"]] for box in rig["obstacles"]}
    clipped = [np.clip([b.lower, b.upper], -rig["extent"], rig["extent"]) for b in cell.boxes]
    boxes = [box.tolist() for box in clipped if np.all(box[0] < box[1])]
    up = np.array(rig["up"])
    top = (np.array(stored["table"]) @ up).max() if "table" in stored else -rig["extent"]
    height = {"auto": 0 if cell.mounting == "table" else -np.inf, "none": -np.inf}.get(
        str(cell.table_height), cell.table_height
    )
    kept = {
        "tool_offset": list(cell.tool_offset) == arm["tool_offset"],
        "spare_payload": cell.spare_payload in ("auto", arm["spare_payload"]),
        "joint_limits": all(within(limits[end], cell.joint_limits) for end in ("lower", "upper")),
        "speed_limits": capped("velocity", cell.speed_limits),
        "acceleration_limits": capped("acceleration", cell.acceleration_limits),
        "effort_limits": capped("effort", cell.effort_limits),
        "home": within(arm["home"], {name: (at, at) for name, at in cell.home.items()}),
        "mounting": cell.mounting == ("ceiling", "wall", "table")[int(up[2]) + 1],
        "table_height": top == np.clip(float(height), -rig["extent"], rig["extent"]),
        "boxes": boxes == [box for name, box in stored.items() if name.startswith("box")],
        "goal_region": (cell.goal_region is None) == (arm["goal_poses"] is None),
        "scene": cell.scene is None,
        "shapes": not cell.shapes,
    }
    return [f"cell.{name}" for name, holds in kept.items() if not holds]
