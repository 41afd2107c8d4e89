"""One rigid thing in a scene."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.scene.pose import Pose
from pg_arm_deploy.scene.quantities import lengths
from pg_arm_deploy.shape_rows import Kind

ORIGIN = (0.0, 0.0, 0.0)


class Primitive(NamedTuple):
    """A box, a cylinder or a sphere, with its full `size` along its own x, y and z [m]."""

    kind: Kind
    size: tuple[float, ...]
    pose: Pose = Pose()

    def row(self, frame: Pose) -> list[float]:
        """As the exported file takes it, where `frame` is the frame that its pose is given in."""
        position, quaternion = frame.compose(self.pose)
        return [self.kind, *position, *quaternion, *self.size]


@dataclass(frozen=True)
class Shape:
    """Make one with `box`, `cylinder`, `sphere` or `mesh`. Lengths are in metres.

    The `position` is that of its centre, or of a mesh's origin. It is turned by a `quaternion`
    x y z w, or by `rpy`: roll, pitch and yaw [rad], as in a URDF.

    Attributes:
        pose: In the root frame or, for a carried part, in the tool's.
        pieces: In the shape's own frame. Only a mesh has more than one.
        envelope: One primitive that contains the whole shape, as a carried part has one row.
    """

    pose: Pose
    pieces: tuple[Primitive, ...]
    envelope: Primitive

    @classmethod
    def box(
        cls,
        size: ArrayLike,
        position: ArrayLike = ORIGIN,
        quaternion: ArrayLike | None = None,
        rpy: ArrayLike | None = None,
    ) -> "Shape":
        """`size` is the full length along its x, y and z."""
        return cls._single(Kind.BOX, lengths("size", size, 3), Pose.of(position, quaternion, rpy))

    @classmethod
    def cylinder(
        cls,
        radius: float,
        length: float,
        position: ArrayLike = ORIGIN,
        quaternion: ArrayLike | None = None,
        rpy: ArrayLike | None = None,
    ) -> "Shape":
        """It lies along its own z."""
        size = np.append(2 * lengths("radius", radius, 1).repeat(2), lengths("length", length, 1))
        return cls._single(Kind.CYLINDER, size, Pose.of(position, quaternion, rpy))

    @classmethod
    def sphere(
        cls,
        radius: float,
        position: ArrayLike = ORIGIN,
        quaternion: ArrayLike | None = None,
        rpy: ArrayLike | None = None,
    ) -> "Shape":
        size = 2 * lengths("radius", radius, 1).repeat(3)
        return cls._single(Kind.SPHERE, size, Pose.of(position, quaternion, rpy))

    def at(self, pose: Pose) -> "Shape":
        return replace(self, pose=pose)

    @cached_property
    def rows(self) -> Array:
        """(pieces, 11) float32, read-only."""
        rows = np.array([piece.row(self.pose) for piece in self.pieces], np.float32)
        rows.flags.writeable = False
        return rows

    @classmethod
    def _single(cls, kind: Kind, size: Array, pose: Pose) -> "Shape":
        primitive = Primitive(kind, tuple(size.tolist()))
        return cls(pose, (primitive,), primitive)
