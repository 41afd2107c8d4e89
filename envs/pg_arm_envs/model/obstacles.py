"""The fixed obstacles of a cell."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pg_arm_assets.cell import Cell
from pg_arm_assets.errors import DescriptionError
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.scene import Pose, Scene
from pg_arm_deploy.shape_rows import Kind

IN_METRES = "Lengths are in metres."
MAX_PIECES = 128  # Each is tried against every segment in thousands of configurations.
PRISM_SIDES = 30  # as many as the guard's 63 vertices allow; 0.6% wider than the cylinder


@dataclass(frozen=True)
class Obstacle:
    """A box, a cylinder or a sphere. A table or a wall is a box wider than the arm's reach.

    Attributes:
        name: The pieces of a mesh share theirs.
        lower: With `upper`, the corners of the box around it in the root frame, before it is
            turned about its centre by `quaternion`, x y z w.
    """

    name: str
    lower: Array
    upper: Array
    kind: Kind = Kind.BOX
    quaternion: tuple[float, ...] = Pose().quaternion

    @property
    def pose(self) -> Pose:
        return Pose(tuple(((self.lower + self.upper) / 2).tolist()), self.quaternion)

    @property
    def row(self) -> Array:
        """As a row of shapes, (11,)."""
        size = self.upper - self.lower
        return np.array([self.kind, *self.pose.position, *self.quaternion, *size])

    def hull(self) -> tuple[Array, float]:
        """Vertices (count, 3) in the root frame, and the padding [m] with which they contain it."""
        half = (self.upper - self.lower) / 2
        if self.kind == Kind.SPHERE:
            return np.array([self.pose.position]), float(half[0])
        if self.kind == Kind.BOX:
            return self.pose.apply(half * list(itertools.product((-1, 1), repeat=3))), 0.0
        angles = np.linspace(0, 2 * np.pi, PRISM_SIDES, endpoint=False)
        ring = np.column_stack([np.cos(angles), np.sin(angles)]) / np.cos(np.pi / PRISM_SIDES)
        return self.pose.apply(half * [(*corner, end) for corner in ring for end in (-1, 1)]), 0.0


def cell_obstacles(cell: Cell, up: Array, extent: float) -> list[Obstacle]:
    """An error if one lies beyond the arm's `extent` [m], as it would in the wrong unit."""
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
        raise _beyond(name, extent, remedy)

    pieces = [piece for scene in _scenes(cell) for piece in _pieces(scene)]
    if len(pieces) > MAX_PIECES:
        raise DescriptionError(
            f"The cell has {len(pieces)} shapes, counting each piece of a mesh; "
            f"the limit is {MAX_PIECES}."
        )
    within = {piece.name for piece in pieces if _distance_from_root(piece) < extent}
    for name in (piece.name for piece in pieces if piece.name not in within):
        raise _beyond(f"shape '{name}'", extent, "remove it")
    return obstacles + pieces


def _scenes(cell: Cell) -> list[Scene]:
    try:
        scenes = [Scene.load(cell.scene)] if cell.scene is not None else []
        scenes.append(Scene.from_tables({"shapes": cell.shapes}))
    except PgArmError as error:
        raise DescriptionError(f"In the cell: {error}") from None
    if scenes[0].carried:
        raise DescriptionError(
            f"{cell.scene} has a carried part, and cell.scene takes only fixed shapes. Remove "
            "[carried] from it, or train with --task scene and give the file as --scene."
        )
    return scenes


def _pieces(scene: Scene) -> Iterator[Obstacle]:
    for name, shape in scene.shapes.items():
        for kind, size, pose in shape.pieces:
            (centre, quaternion), half = shape.pose.compose(pose), np.array(size) / 2
            yield Obstacle(name, centre - half, centre + half, kind, quaternion)


def _distance_from_root(obstacle: Obstacle) -> float:
    """Of the box around it [m]."""
    outside = np.abs(obstacle.pose.inverse().position) - (obstacle.upper - obstacle.lower) / 2
    return float(np.linalg.norm(np.maximum(outside, 0)))


def _half_space(normal: Array, height: float) -> tuple[Array, Array]:
    return np.where(normal < 0, -height, -np.inf), np.where(normal > 0, height, np.inf)


def _beyond(name: str, extent: float, remedy: str) -> DescriptionError:
    return DescriptionError(
        f"The cell's {name} lies beyond the {extent:.2f} m that any part of the arm reaches. "
        f"{IN_METRES} If it really is that far, {remedy}."
    )
