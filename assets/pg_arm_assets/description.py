"""An arm with every reference resolved: a serial chain of rigid segments."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Joint:
    """One controlled joint. Units are radians, or metres where it slides.

    Attributes:
        origin: The joint's frame in the previous segment's frame, (4, 4).
        axis: Unit vector in the joint's frame, (3,).
        velocity: The description's speed limit; 0 where it gives none.
        effort: The description's torque or force limit; 0 where it gives none.
    """

    name: str
    slides: bool
    origin: Array
    axis: Array
    lower: float
    upper: float
    velocity: float
    effort: float
    damping: float


@dataclass(frozen=True)
class Inertia:
    """A mass [kg], its centre (3,) [m] and its tensor about that centre (3, 3) [kg m²]."""

    mass: float
    centre: Array
    tensor: Array


@dataclass(frozen=True)
class Segment:
    """All the links that move as one body, in the frame of the first of them.

    Attributes:
        hulls: The corners of each convex collision shape, (corners, 3) [m].
    """

    name: str
    inertia: Inertia
    hulls: list[Array]


@dataclass(frozen=True)
class Description:
    """A fixed-base arm. It refers to no file, so it can travel inside a run or a policy.

    Attributes:
        segments: The base, then the segment that each joint moves.
        tool: The tool's frame in the last segment's frame, (4, 4).
        assumptions: What the description left open, and what stands in for it.
    """

    name: str
    joints: list[Joint]
    segments: list[Segment]
    tool_link: str
    tool: Array
    assumptions: list[str]

    @property
    def joint_names(self) -> list[str]:
        return [joint.name for joint in self.joints]


@dataclass(frozen=True)
class VisualMesh:
    """One coloured mesh of a segment, for drawing alone. `colour` is RGBA from 0 to 1."""

    segment: int
    vertices: Array
    faces: Array
    colour: Array


def transform_points(frame: Array, points: Array) -> Array:
    """Points (…, 3) given in `frame` (4, 4), as seen from that frame's parent."""
    return points @ frame[:3, :3].T + frame[:3, 3]
