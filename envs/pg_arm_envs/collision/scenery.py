"""What stands around the arm at one tick, and what it carries, from the file's inputs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, float32
from pg_arm_deploy.shape_rows import WIDTH
from pg_arm_envs.collision.pieces import Carried, cutting_constants
from pg_arm_envs.collision.solids import RowReader, Solids
from pg_arm_envs.model.arm import Arm


class Shapes(NamedTuple):
    """`around` holds the shapes, and then the cell's obstacles, in the root frame."""

    around: Solids
    carried: Carried


class Scenery(NamedTuple):
    """A row an arm.

    Attributes:
        spheres: Those of the task `obstacles`, (batch, count, 4); for any other, (batch, 0).
        shapes: Those of the task `scene`; for any other, an empty dict.
    """

    spheres: Tensor
    shapes: Shapes


@dataclass(frozen=True)
class ShapeReader:
    rows: RowReader
    sides: Tensor
    ranks: Tensor

    @classmethod
    def of(cls, arm: Arm) -> "ShapeReader":
        cell = np.reshape([obstacle.row for obstacle in arm.rig.obstacles], (-1, WIDTH))
        return cls(RowReader(float32(cell)), *cutting_constants())

    def read(self, shapes: Tensor, carried: Tensor) -> Shapes:
        """From (batch, count, 11) and (batch, 11)."""
        part = Carried.cut(self.rows.solids(carried[:, None]), self.sides, self.ranks)
        return Shapes(self.rows.with_cell(shapes), part)
