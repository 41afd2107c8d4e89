"""An arm with every reference resolved: a tree of rigid segments, with a chain to the tool."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Range = tuple[float, float]


@dataclass(frozen=True)
class Mimic:
    """A joint's position is `multiplier` · q + `offset`, where q is that of the joint `leader`.

    The leader never mimics another joint itself.
    """

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0

    def position(self, leader_position: Any) -> Any:
        return self.multiplier * leader_position + self.offset


@dataclass(frozen=True)
class Joint:
    """A joint that moves. Units are radians, or metres where it slides.

    A limit of 0 means that the maker states none.

    Attributes:
        parent: The number of the segment that carries it.
        origin: The joint's frame in that segment's frame, (4, 4).
        axis: Unit vector in the joint's frame, (3,).
        lower: With `upper`, the hard stops.
        velocity: The motor's top speed.
        soft_range: The part of the range that the maker's own controller keeps to.
        soft_velocity: The speed that the maker's own controller keeps to.
    """

    name: str
    prismatic: bool
    parent: int
    origin: Array
    axis: Array
    lower: float
    upper: float
    velocity: float
    effort: float
    damping: float
    acceleration: float = 0.0
    jerk: float = 0.0
    soft_range: Range | None = None
    soft_velocity: float = 0.0
    mimic: Mimic | None = None

    @property
    def usable_range(self) -> Range:
        return self.soft_range or (self.lower, self.upper)

    @property
    def drive(self) -> Mimic:
        """How it follows the joint that drives it, which may be itself."""
        return self.mimic or Mimic(self.name)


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
        hulls: The vertices of each convex collision shape, (vertices, 3) [m].
    """

    name: str
    inertia: Inertia
    hulls: list[Array]


@dataclass(frozen=True)
class Gripper:
    """The joints beyond the last controlled one, which somebody else drives.

    Attributes:
        joints: Joint `i` moves `fingers[i]`. The fingers' numbers follow on from the segments'.
        palms: The segments that carry fingers, by number, as they are without them.
        open: The position of each joint that mimics no other, with the gripper open.
        closed: The other end of its travel.
    """

    joints: list[Joint]
    fingers: list[Segment]
    palms: dict[int, Segment]
    open: dict[str, float]
    closed: dict[str, float]


@dataclass(frozen=True)
class Description:
    """A fixed-base arm. It refers to no file, so it can travel inside a run or a policy.

    Attributes:
        moving_joints: The controlled joints and those that mimic them. The chain from the base to
            the tool comes first.
        segments: The base, then the segment that each moving joint moves. A segment that carries
            fingers has their mass, and hulls that cover their whole travel.
        tool_segment: The number of the chain's last segment.
        tool: The tool's frame in that segment's frame, (4, 4).
        assumptions: What the description left open, and what stands in for it.
        given_ranges: The ranges and locks that the user gave, by joint name.
        mount_link: The link that carries a gripper from another file, if there is one.
        disabled_pairs: Segments that the maker says need no collision check.
        named_poses: The maker's configurations, each by joint name.
    """

    name: str
    moving_joints: list[Joint]
    segments: list[Segment]
    tool_link: str
    tool_segment: int
    tool: Array
    assumptions: list[str]
    gripper: Gripper | None = None
    given_ranges: dict[str, Range] = field(default_factory=dict)
    mount_link: str | None = None
    disabled_pairs: list[tuple[int, int]] = field(default_factory=list)
    named_poses: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def joints(self) -> list[Joint]:
        """The controlled joints."""
        return [joint for joint in self.moving_joints if not joint.mimic]

    @property
    def joint_names(self) -> list[str]:
        return [joint.name for joint in self.joints]

    @property
    def has_mimics(self) -> bool:
        return any(joint.mimic for joint in self.moving_joints)

    def coupling(self) -> tuple[Array, Array]:
        """C (controlled, moving) and c (moving,), with which the moving joints are at q·C + c."""
        drives = [joint.drive for joint in self.moving_joints]
        matrix = [[d.multiplier * (d.leader == name) for d in drives] for name in self.joint_names]
        return np.array(matrix), np.array([drive.offset for drive in drives])

    def joints_above(self, segment: int) -> list[int]:
        """The numbers of the moving joints from `segment` back to the base."""
        if not segment:
            return []
        return [segment - 1, *self.joints_above(self.moving_joints[segment - 1].parent)]

    def with_moving_fingers(self) -> "Description":
        """The same arm with the gripper's joints after its own, and nothing swept."""
        if not (gripper := self.gripper):
            return self
        segments = [gripper.palms.get(number, each) for number, each in enumerate(self.segments)]
        joints = self.moving_joints + gripper.joints
        return replace(
            self, moving_joints=joints, segments=segments + gripper.fingers, gripper=None
        )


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


def transform_terms(joint: Joint) -> Array:
    """The factors (4, 4, 4) of 1, sin q, cos q and q in a joint's transform, by Rodrigues."""
    terms = np.zeros((4, 4, 4))
    terms[0] = np.eye(4)
    if joint.prismatic:
        terms[3, :3, 3] = joint.axis
    else:
        cross = np.cross(np.eye(3), joint.axis)
        terms[1, :3, :3], terms[2, :3, :3] = cross, -cross @ cross
        terms[0] -= terms[2]
    return joint.origin @ terms


def joint_transform(joint: Joint, position: Any) -> Array:
    """The frame (…, 4, 4) of what `joint` moves, in its parent's, at `position` (…)."""
    factors = np.stack([np.ones_like(position), np.sin(position), np.cos(position), position], -1)
    return np.tensordot(factors, transform_terms(joint), 1)
