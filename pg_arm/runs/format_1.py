"""Reading the runs of format 1, which pg_arm 0.1.0 stored. These tables must never change."""

from typing import Any

from pg_arm.settings import TrainSettings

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
        spaces["parts"] = observation_widths(settings.task, settings.sim.observe, spaces["actions"])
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
