"""The convex shapes that the collision guard keeps apart."""

from dataclasses import dataclass

from pg_arm_deploy.base.arrays import Array


@dataclass(frozen=True)
class Shape:
    """A convex hull, grown by `padding` [m] on every side.

    Attributes:
        frame: The segment that carries it; 0 for the base and for the cell.
        vertices: In that segment's frame, (count, 3) [m].
    """

    frame: int
    vertices: Array
    padding: float


@dataclass(frozen=True)
class ShapePair:
    """Two shapes that can meet, by their numbers. The second lies further along the arm.

    Attributes:
        margin: The least distance to keep between their hulls, padding included [m].
        plane: The unit normal that most often parts them, in the first one's frame, (3,).
    """

    first: int
    second: int
    margin: float
    plane: Array


@dataclass(frozen=True)
class GuardShapes:
    """`outlines` numbers the one shape around each moving segment, for the obstacles."""

    shapes: list[Shape]
    pairs: list[ShapePair]
    outlines: list[int]
