"""An arm in its cell: what there is to simulate, before anything is known about its motion."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from pg_arm_assets.cell import Cell
from pg_arm_assets.description import Description, transform_points
from pg_arm_assets.geometry.mass_properties import merged, point_mass
from pg_arm_deploy.base.arrays import Array

GRAVITY = 9.81
UP = {"table": (0, 0, 1), "wall": (1, 0, 0), "ceiling": (0, 0, -1)}


@dataclass(frozen=True)
class Obstacle:
    """A box along the root frame's axes. A table or a wall is a box wider than the arm's reach."""

    name: str
    lower: Array
    upper: Array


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
    tool = description.tool.copy()
    tool[:3, 3] = transform_points(tool, np.array(cell.tool_offset))
    *inner, last = description.segments
    loaded = merged([last.inertia, point_mass(cell.payload, tool[:3, 3])])
    segments = [*inner, dataclasses.replace(last, inertia=loaded)]
    description = dataclasses.replace(description, segments=segments, tool=tool)

    up, extent = np.array(UP[cell.mounting], float), _extent(description)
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
    return Workcell(description, up, extent, [o for o in obstacles if np.all(o.lower < o.upper)])


def _half_space(normal: Array, height: float) -> tuple[Array, Array]:
    return np.where(normal < 0, -height, -np.inf), np.where(normal > 0, height, np.inf)


def _extent(description: Description) -> float:
    extent = to_segment = 0.0
    for joint, segment in zip(description.joints, description.segments[1:], strict=True):
        to_segment += float(np.linalg.norm(joint.origin[:3, 3]))
        to_segment += max(-joint.lower, joint.upper) if joint.slides else 0
        corners = np.vstack([description.tool[:3, 3], *segment.hulls])
        extent = max(extent, to_segment + float(np.linalg.norm(corners, axis=1).max()))
    return 1.05 * extent + 0.05
