"""The arm model: everything that training, export and playback know about one robot."""

from dataclasses import dataclass, replace
from itertools import combinations

import msgspec
import numpy as np

from pg_arm_assets.description import Description
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.limiter import Limits
from pg_arm_envs.model.migrate import from_version_1
from pg_arm_envs.model.shapes import GuardShapes
from pg_arm_envs.model.workcell import Workcell

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Arm:
    """An arm in its cell, and what was found by trying configurations. It refers to no file.

    Attributes:
        rig: The workcell.
        preset: The preset that it was made from, if any.
        reach: How far the tool gets from the first joint [m]. Lengths in the task scale with it.
        ignored_pairs: Parts that overlap by design or that the maker exempts. They never collide.
        snug_pairs: Parts that are close by design, and count only when they touch.
        guarded: What the collision guard keeps apart.
        spare_payload: Mass that the limits allow for, on top of the cell's payload [kg].
        goal_poses: Free configurations with the tool spread over the cell's goal region, if any.
        notes: What was assumed or found wanting, in words for the user.
        stated_jerk: The maker's or the cell's jerk limit for each controlled joint; 0 for none.
        named_poses: The SRDF's configurations that are free and within the limits.
    """

    rig: Workcell
    preset: str | None
    tool_offset: Array
    limits: Limits
    home: Array
    reach: float
    ignored_pairs: list[tuple[int, int]]
    snug_pairs: list[tuple[int, int]]
    guarded: GuardShapes
    spare_payload: float
    goal_poses: Array | None
    notes: list[str]
    stated_jerk: list[float]
    named_poses: dict[str, list[float]]
    format_version: int = FORMAT_VERSION

    @property
    def description(self) -> Description:
        return self.rig.description

    def without_idle_pairs(self) -> "Arm":
        """Ignoring the segments that the guard found never to meet, which simulates faster."""
        frames = [shape.frame for shape in self.guarded.shapes]
        meeting = {(frames[pair.first], frames[pair.second]) for pair in self.guarded.pairs}
        idle = set(combinations(range(len(self.description.segments)), 2)) - meeting
        return replace(self, ignored_pairs=sorted({*self.ignored_pairs, *idle}))

    def to_json(self) -> str:
        return msgspec.json.encode(self, enc_hook=lambda array: array.tolist()).decode()

    @classmethod
    def from_json(cls, text: str | bytes) -> "Arm":
        """Of any format version up to the present one."""
        stored = msgspec.json.decode(text, type=dict)
        if stored.get("format_version") == 1:
            text = msgspec.json.encode(from_version_1(stored))
        return msgspec.json.decode(text, type=cls, dec_hook=lambda _, rows: np.array(rows, float))


def joint_units(description: Description, reach: float) -> Array:
    """What moves the tool about as far as a radian does: 1 rad, or half the reach of a slide."""
    return np.array([reach / 2 if joint.prismatic else 1.0 for joint in description.joints])
