"""One rigid thing in a scene."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.scene.covering import covering
from pg_arm_deploy.scene.mesh_file import read_triangles
from pg_arm_deploy.scene.pose import Pose
from pg_arm_deploy.scene.primitive import Primitive
from pg_arm_deploy.scene.quantities import finite, lengths
from pg_arm_deploy.shape_rows import Kind

ORIGIN = (0.0, 0.0, 0.0)
MIN_MESH = 0.003  # m; a smaller mesh was in metres already, and has been scaled as if it were not
MAX_MESH = 10.0  # m from its origin; a larger one is in millimetres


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

    @classmethod
    def mesh(
        cls,
        file: str | Path,
        position: ArrayLike = ORIGIN,
        quaternion: ArrayLike | None = None,
        rpy: ArrayLike | None = None,
        scale: float = 1.0,
        max_pieces: int = 12,
    ) -> "Shape":
        """An STL or OBJ file, covered by up to `max_pieces` primitives that contain it.

        Args:
            scale: Metres to one of the file's units: 0.001 for millimetres.
        """
        pose, (factor,) = Pose.of(position, quaternion, rpy), finite("scale", scale, 1)
        require(factor > 0, "scale", scale, "above 0")
        require(isinstance(file, str | Path), "file", file, "a path, in quotes")
        is_count = isinstance(max_pieces, int) and max_pieces > 0
        require(is_count, "max_pieces", max_pieces, "a whole number, 1 or more")
        triangles = factor * read_triangles(Path(file).expanduser())
        span = np.ptp(triangles.reshape(-1, 3), axis=0).max()
        if span < MIN_MESH or np.abs(triangles).max() > MAX_MESH:
            raise PgArmError(
                f"At a scale of {factor:g}, {file} is {span:.3g} m across, and reaches "
                f"{np.abs(triangles).max():.3g} m from its origin. "
                "Set scale to 1 for a file in metres, or to 0.001 for one in millimetres."
            )
        return cls(pose, *covering(triangles, max_pieces))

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
