"""What a simulator is told of the things around its arms, as rows of shapes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pg_arm_assets.description import Description
from pg_arm_deploy.base.arrays import Array, Tensor
from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION, SIZE, WIDTH, Kind


class SceneRows(NamedTuple):
    """A scene for each arm, in rows as `pg_arm_deploy.shape_rows` lays them out.

    Attributes:
        shapes: In the root frame, (arms, count, 11).
        carried: The part in the gripper, in the tool's frame, (arms, 11).
    """

    shapes: Array
    carried: Array

    @classmethod
    def empty(cls, arms: int) -> "SceneRows":
        return cls(np.zeros((arms, 0, WIDTH)), np.zeros((arms, WIDTH)))

    @property
    def is_empty(self) -> bool:
        return not (self.shapes[..., KIND].any() or self.carried[:, KIND].any())


def scene_of(inputs: Mapping[str, Tensor]) -> SceneRows:
    """The scene among a file's inputs: `obstacles`, or `shapes` and `carried`, or none."""
    shapes, carried = SceneRows.empty(len(next(iter(inputs.values()))))
    if "shapes" in inputs:
        shapes = np.asarray(inputs["shapes"], float)
    if "obstacles" in inputs:
        shapes = np.concatenate([shapes, sphere_rows(np.asarray(inputs["obstacles"]))], axis=1)
    return SceneRows(shapes, np.asarray(inputs.get("carried", carried), float))


def sphere_rows(spheres: Array) -> Array:
    """Rows (…, 11) for centres and radii (…, 4), where radius 0 marks an unused row."""
    rows, radii = np.zeros((*spheres.shape[:-1], WIDTH)), spheres[..., 3:]
    rows[..., KIND] = Kind.SPHERE * (radii[..., 0] > 0)
    rows[..., CENTRE], rows[..., QUATERNION] = spheres[..., :3], (0, 0, 0, 1)
    rows[..., SIZE] = 2 * radii
    return rows


def half_sizes(rows: Array) -> Array:
    """Half the size of the box around each shape, along the shape's own axes, (…, 3) [m]."""
    kind, half = rows[..., KIND, None], rows[..., SIZE] / 2
    is_diameter = (kind == Kind.SPHERE) | ((kind == Kind.CYLINDER) & [True, True, False])
    return np.where(is_diameter, half[..., :1], half)


def hand_segments(description: Description) -> list[int]:
    """The tool's segment and its fingers, which hold a carried part and so may touch it."""
    segments = range(len(description.segments))
    return [n for n in segments if description.tool_segment - 1 in description.joints_above(n)]
