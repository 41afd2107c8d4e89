"""Lower bounds on the distance between each pair of shapes that can meet, and their Jacobians."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from pg_arm_assets.description import Description, transform_points
from pg_arm_deploy.base.arrays import Array, Tensor, float32, namespace, packed
from pg_arm_envs.collision.gjk import SEARCH_ROWS, Placement, Separation, rotate
from pg_arm_envs.collision.scenery import Scenery
from pg_arm_envs.collision.shape_pairs import ShapePairs, ShapePlanes
from pg_arm_envs.kinematics.forward import Kinematics, KinematicState
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.model.shapes import Shape, ShapePair

OBSTACLE_MARGIN = 0.003  # m
ShapeDetail = Literal["exact", "rounded"] | None
NONE: Any = {}  # in place of what only a scene has


class Clearances(NamedTuple):
    """`SeparatingPlane`, batch first, with the scenery that it was found for.

    Attributes:
        distance: Beyond the margin, (batch, pairs) [m].
            Last come the pairs with spheres, a sphere at a time, or those with shapes.
        jacobian: How each joint widens each gap, (batch, pairs, joints) [m/rad].
    """

    distance: Tensor
    jacobian: Tensor
    plane: Tensor
    scenery: Scenery
    shape_planes: ShapePlanes


@dataclass(frozen=True)
class ClearanceModel:
    """The pairs that the guard watches.

    Attributes:
        moves: Marks the controlled joints that move one of a pair against the other,
            (pairs, joints).
        signs: 1 where a moving joint carries only the second shape, and -1 where it carries
            only the first, (pairs, moving joints).
        levers: The most that a unit of each joint changes each distance, (joints, pairs) [m].
        turns: How far a unit of each joint turns one shape against the other, (joints, pairs).
        obstacle_of_pair: Marks the sphere that a pair is with, (pairs, spheres).
        with_itself: Marks the pairs of two links. Only a link's shape has padding.
        shapes: The pairs that follow those of `separation`, for the task `scene`.
    """

    kinematics: Kinematics
    separation: Separation
    moves: Tensor
    signs: Tensor
    levers: Tensor
    turns: Tensor
    obstacle_of_pair: Tensor
    with_itself: Tensor
    shapes: ShapePairs | None

    @classmethod
    def of(cls, arm: Arm, obstacles: int = 0, detail: ShapeDetail = None) -> "ClearanceModel":
        centre, outlines = Shape(0, np.zeros((1, 3)), 0), arm.guarded.outlines
        shapes = [*arm.guarded.shapes, centre]
        with_obstacle = [
            ShapePair(-1, outline, shapes[outline].padding + OBSTACLE_MARGIN, np.array([0.0, 0, 1]))
            for outline in outlines
        ]
        pairs = arm.guarded.pairs + obstacles * with_obstacle
        description, ends = arm.description, [(shapes[p.first], shapes[p.second]) for p in pairs]
        with_shapes, more = ShapePairs.of(arm, detail == "rounded") if detail else (None, [])
        ends += more
        signs = np.array([_signs(description, first, second) for first, second in ends])
        levers = np.array([lever_arms(description, first, second) for first, second in ends])
        turns = np.abs(signs) * [not joint.prismatic for joint in description.moving_joints]
        ratios = np.abs(description.coupling()[0])
        owners = np.repeat(np.eye(obstacles), len(outlines), axis=0)
        return cls(
            Kinematics.of(description),
            Separation.of(shapes, pairs, len(description.moving_joints)),
            float32(np.abs(signs) @ ratios.T > 0),
            float32(signs),
            float32(ratios @ levers.T),
            float32(ratios @ turns.T),
            float32(np.vstack([np.zeros((len(arm.guarded.pairs), obstacles)), owners])),
            float32([first.padding > 0 for first, _ in ends]),
            with_shapes,
        )

    @property
    def hull_pairs(self) -> int:
        return len(self.separation.margin)

    @property
    def search_size(self) -> int:
        return SEARCH_ROWS * self.hull_pairs

    def measure(
        self, state: KinematicState, scenery: Scenery, search: Tensor, coming: Tensor | None = None
    ) -> tuple[Clearances, Tensor]:
        """One GJK iteration on every pair, from the last `search` (batch, search_size) or zeros.

        Args:
            coming: How the joints are about to move, (batch, joints), if they are.
        """
        xp, cross = namespace(state.frames), self.kinematics.vectors.cross
        placement, radius = self.place(state.frames, scenery.spheres)
        search = xp.reshape(batch_last(search), (SEARCH_ROWS, self.hull_pairs, -1))
        found = self.separation.gjk_step(placement, search)
        normal = batch_first(rotate(placement.first_rotation, found.plane))
        nearest = found.nearest
        if radius is not None:
            # Several vertices tie as the nearest to a sphere, but the push is through its centre.
            nearest = nearest * (1 - xp.sum(self.obstacle_of_pair, axis=1, keepdims=True))
        point = batch_first(rotate(placement.first_rotation, nearest) + placement.first_origin)
        gap = batch_first(found.gap if radius is None else found.gap - radius)
        twist, coupling, planes = self.kinematics.twists(state), self.kinematics.coupling, NONE
        if self.shapes:
            coming = coming @ coupling.matrix if coupling and coming is not None else coming
            moving = None if coming is None else twist * coming[:, None]
            more, planes = self.shapes.measure(state, scenery.shapes, moving)
            both = zip((gap, point, normal), more, strict=True)
            gap, point, normal = (xp.concat(each, axis=-1) for each in both)
        wrench = xp.concat([normal, cross(point - state.tool_position, normal)], axis=1)
        slope = (xp.matrix_transpose(wrench) @ twist) * self.signs
        if coupling:
            slope = slope @ xp.matrix_transpose(coupling.matrix)
        search = batch_first(xp.reshape(found.search, (self.search_size, -1)))
        return Clearances(gap, slope, batch_first(found.plane), scenery, planes), search

    def place(self, frames: Tensor, obstacles: Tensor) -> tuple[Placement, Tensor | None]:
        """Also the radius to add for each pair, (pairs, batch), if there are obstacles."""
        placement = self.separation.place(frames)
        if not self.obstacle_of_pair.shape[1]:
            return placement, None
        spheres = self.obstacle_of_pair @ namespace(frames).permute_dims(obstacles, (2, 1, 0))
        return placement._replace(first_origin=placement.first_origin + spheres[:3]), spheres[3]


def batch_first(values: Tensor) -> Tensor:
    last = values.ndim - 1
    return namespace(values).permute_dims(values, (last, *range(last)))


def batch_last(values: Tensor) -> Tensor:
    return packed(namespace(values).permute_dims(values, (*range(1, values.ndim), 0)))


def _signs(description: Description, first: Shape, second: Shape) -> Array:
    signs = np.zeros(len(description.moving_joints))
    signs[description.joints_above(second.frame)] += 1
    signs[description.joints_above(first.frame)] -= 1
    return signs


def lever_arms(description: Description, first: Shape, second: Shape) -> Array:
    """The most that a vertex of `second` moves, seen from `first`, for a unit of each moving
    joint between them [m]."""
    signs = _signs(description, first, second)
    levers, points, loose = np.zeros(len(signs)), second.vertices, 0.0
    # Back from the second shape to the segment that carries both, and then out to the first.
    for index in (*np.flatnonzero(signs > 0)[::-1], *np.flatnonzero(signs < 0)):
        joint = description.moving_joints[index]
        if signs[index] < 0:
            points = transform_points(np.linalg.inv(joint.origin), points)
        along = np.outer(points @ joint.axis, joint.axis)
        radius = float(np.linalg.norm(points - along, axis=1).max())
        levers[index] = 1 if joint.prismatic else radius + loose
        # Wherever this joint puts the points, they stay within `loose` of its axis.
        loose += radius + (max(-joint.lower, joint.upper) if joint.prismatic else 0)
        points = transform_points(joint.origin, along) if signs[index] > 0 else along
    return levers
