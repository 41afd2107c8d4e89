"""Bringing a stored arm model up to the present format."""

from typing import Any


def from_version_1(arm: dict[str, Any]) -> dict[str, Any]:
    """Version 1 knew only a serial chain of controlled joints, and stated no jerk."""
    description = arm["rig"]["description"]
    joints = description["moving_joints"] = description.pop("joints")
    description["tool_segment"] = len(joints)
    for number, joint in enumerate(joints):
        joint.update(parent=number, prismatic=joint.pop("slides"))
    for shape in arm["guarded"]["shapes"]:
        shape.update(vertices=shape.pop("corners"), padding=shape.pop("skin"))
    return arm | {"stated_jerk": len(joints) * [0.0], "named_poses": {}, "format_version": 2}
