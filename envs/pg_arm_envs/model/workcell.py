"""An arm in its cell: what there is to simulate, before anything is known about its motion."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pg_arm_assets.cell import Cell
from pg_arm_assets.description import Description, Segment, transform_points
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.geometry.mass_properties import merged, point_mass
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.shape_rows import Kind

GRAVITY = 9.81
MAX_TOOL_LENGTH = 2.0  # times the arm's extent
IN_METRES = "Lengths are in metres."
UP = {"table": (0, 0, 1), "wall": (1, 0, 0), "ceiling": (0, 0, -1)}


@dataclass(frozen=True)
class Obstacle:
    """A box along the root frame's axes. A table or a wall is a box wider than the arm's reach."""

    name: str
    lower: Array
    upper: Array

    @property
    def row(self) -> Array:
        """As a row of shapes, (11,)."""
        centre, size = (self.lower + self.upper) / 2, self.upper - self.lower
        return np.array([Kind.BOX, *centre, 0, 0, 0, 1, *size])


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
    """An error if a table or a box lies where it could have no effect, as in the wrong unit."""
    offset, bare_extent = np.array(cell.tool_offset), extent_of(description)
    if np.linalg.norm(offset) > MAX_TOOL_LENGTH * bare_extent:
        raise DescriptionError(f"tool_offset is far longer than the arm. {IN_METRES}")
    tool = description.tool.copy()
    tool[:3, 3] = transform_points(tool, offset)
    description = carrying(replace(description, tool=tool), cell.payload)

    up, extent = np.array(UP[cell.mounting], float), extent_of(description)
    boxes = {}
    if cell.mounting != "table":
        boxes[str(cell.mounting)] = _half_space(np.array([0, 0, 1]), 0.0)
    if not isinstance(cell.table_height, str):
        boxes["table"] = _half_space(up, cell.table_height)
    elif cell.table_height == "auto" and cell.mounting == "table":
        boxes["table"] = _half_space(up, 0.0)
    for number, box in enumerate(cell.boxes, 1):
        boxes[f"box {number}"] = np.array(box.lower, float), np.array(box.upper, float)
    obstacles = [Obstacle(name, *np.clip(box, -extent, extent)) for name, box in boxes.items()]
    for name in (each.name for each in obstacles if np.any(each.lower >= each.upper)):
        remedy = 'set table_height to "none"' if name == "table" else "remove it"
        raise DescriptionError(
            f"The cell's {name} lies beyond the {extent:.2f} m that any part of the arm reaches. "
            f"{IN_METRES} If it really is that far, {remedy}."
        )
    return Workcell(description, up, extent, obstacles)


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


def _half_space(normal: Array, height: float) -> tuple[Array, Array]:
    return np.where(normal < 0, -height, -np.inf), np.where(normal > 0, height, np.inf)


def extent_of(description: Description) -> float:
    """No part of the arm gets farther than this from the root [m]."""
    extent, to_segment = 0.0, [0.0]
    for joint, segment in zip(description.moving_joints, description.segments[1:], strict=True):
        slide = max(-joint.lower, joint.upper) if joint.prismatic else 0
        to_segment.append(to_segment[joint.parent] + math.hypot(*joint.origin[:3, 3]) + slide)
        vertices = np.vstack([description.tool[:3, 3], *segment.hulls])
        extent = max(extent, to_segment[-1] + float(np.linalg.norm(vertices, axis=1).max()))
    return 1.05 * extent + 0.05
