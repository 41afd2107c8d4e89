"""An arm in its cell: what there is to simulate, before anything is known about its motion."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pg_arm_assets.cell import Cell
from pg_arm_assets.description import Description, Segment, transform_points
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.geometry.mass_properties import merged, point_mass
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.obstacles import IN_METRES, Obstacle, cell_obstacles

GRAVITY = 9.81
MAX_TOOL_LENGTH = 2.0  # times the arm's extent
UP = {"table": (0, 0, 1), "wall": (1, 0, 0), "ceiling": (0, 0, -1)}


@dataclass(frozen=True)
class Workcell:
    """The parts that can collide are numbered: the segments from the base up, then the obstacles.

    Attributes:
        description: With the tool offset and the payload in it.
        up: The unit vector against gravity, in the root frame.
        extent: No part of the arm gets farther than this from the root [m].
    """

    description: Description
    up: Array
    extent: float
    obstacles: list[Obstacle]

    @property
    def part_names(self) -> list[str]:
        segments = [segment.name for segment in self.description.segments]
        return segments + [obstacle.name for obstacle in self.obstacles]


def build_workcell(description: Description, cell: Cell) -> Workcell:
    """An error if an obstacle lies where it could have no effect, as in the wrong unit."""
    offset, bare_extent = np.array(cell.tool_offset), extent_of(description)
    if np.linalg.norm(offset) > MAX_TOOL_LENGTH * bare_extent:
        raise DescriptionError(f"tool_offset is far longer than the arm. {IN_METRES}")
    tool = description.tool.copy()
    tool[:3, 3] = transform_points(tool, offset)
    description = carrying(replace(description, tool=tool), cell.payload)

    up, extent = np.array(UP[cell.mounting], float), extent_of(description)
    return Workcell(description, up, extent, cell_obstacles(cell, up, extent))


def carrying(description: Description, payload: float) -> Description:
    """With `payload` [kg] more at the tool point."""
    number, load = description.tool_segment, point_mass(payload, description.tool[:3, 3])

    def loaded(segment: Segment) -> Segment:
        return replace(segment, inertia=merged([segment.inertia, load]))

    segments, gripper = list(description.segments), description.gripper
    segments[number] = loaded(segments[number])
    if gripper and number in gripper.palms:
        gripper = replace(gripper, palms=gripper.palms | {number: loaded(gripper.palms[number])})
    return replace(description, segments=segments, gripper=gripper)


def extent_of(description: Description) -> float:
    """No part of the arm gets farther than this from the root [m]."""
    extent, to_segment = 0.0, [0.0]
    for joint, segment in zip(description.moving_joints, description.segments[1:], strict=True):
        slide = max(-joint.lower, joint.upper) if joint.prismatic else 0
        to_segment.append(to_segment[joint.parent] + math.hypot(*joint.origin[:3, 3]) + slide)
        vertices = np.vstack([description.tool[:3, 3], *segment.hulls])
        extent = max(extent, to_segment[-1] + float(np.linalg.norm(vertices, axis=1).max()))
    return 1.05 * extent + 0.05
