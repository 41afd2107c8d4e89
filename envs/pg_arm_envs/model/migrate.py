"""Bringing a stored arm model up to the present format."""

from typing import Any


def from_version_1(arm: dict[str, Any]) -> dict[str, Any]:
    """Version 1 knew only a serial chain of controlled joints, and stated no jerk."""
    description = arm["rig"]["description"]
    joints = description.pop("joints")
    description["moving_joints"] = [joint | {"parent": n} for n, joint in enumerate(joints)]
    description["tool_segment"] = len(joints)
    return arm | {"stated_jerk": len(joints) * [0.0], "named_poses": {}, "format_version": 2}
