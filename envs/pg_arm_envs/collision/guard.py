"""The collision guard: a step is taken only if the arm can still brake to rest clear of everything.

A step that fails this is replaced by braking, along the path that the last good step was cleared
for. So the promise holds for any network.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_assets.description import Description
from pg_arm_deploy.base.arrays import Array, Tensor, as_float, float32, namespace, packed, sign
from pg_arm_deploy.limiter import Limiter
from pg_arm_envs.collision.gjk import SEARCH_ROWS, Placement, Separation, turned
from pg_arm_envs.kinematics.forward import Kinematics, Posture
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.model.shapes import Shape, ShapePair

OBSTACLE_MARGIN = 0.003  # m
APPROACH_RATE, MAX_APPROACH = 5.0, 0.4  # the share of a gap that may close in a second, and a tick
STANDOFF = 0.001  # m outside the margin at which steering holds the arm
# While it moves, it keeps further off by so much of its motion, as a real arm is less exact then.
BERTH_SECONDS, MAX_BERTH = 0.02, 0.02  # s, rad
ESCAPE_STEP = 0.002  # m a tick
PATIENCE = 8  # ticks of searching, after which a negative gap is taken to be real
MIN_TRUST, CAUTION_RATE = 0.03, 0.35
# How far a corner strays from the straight lines between the path's samples, as a share of its
# travel: because joints stop at different times, and for each radian that they turn.
STRAY, STRAY_PER_RADIAN = 0.04, 1 / 24
STRAY_IN_MARGIN = 0.0005  # m
HALF_WAY = 0.29  # of the time to stop


class Watch(NamedTuple):
    """What the guard carries from tick to tick; zeros at first.

    Attributes:
        search: `Parting.search`, (batch, SEARCH_ROWS · pairs).
        waited: For how many ticks some gap has been negative, (batch, 1).
        caution: Rises towards 1 with each veto, and shortens the steps tried, (batch, 1).
        vetoed: 1 if the last step was replaced by braking, (batch, 1).
    """

    search: Tensor
    waited: Tensor
    caution: Tensor
    vetoed: Tensor


class Surroundings(NamedTuple):
    """`Parting`, batch first, with the obstacles (batch, count, 4) that it was found for.

    Attributes:
        gap: (batch, pairs) [m]. The obstacles' pairs come last, an obstacle at a time.
        slope: How each joint widens each gap, (batch, pairs, joints) [m/rad].
    """

    gap: Tensor
    slope: Tensor
    plane: Tensor
    height: Tensor
    obstacles: Tensor


@dataclass(frozen=True)
class Guard:
    """`moves` (pairs, joints) marks the joints between a pair, and `levers` are their reach [m]."""

    kinematics: Kinematics
    separation: Separation
    limiter: Limiter
    moves: Tensor
    levers: Tensor
    turns: Tensor
    obstacle_of_pair: Tensor
    control_hz: float

    @classmethod
    def of(cls, arm: Arm, control_hz: float, obstacles: int = 0) -> "Guard":
        centre, outlines = Shape(0, np.zeros((1, 3)), 0), arm.guarded.outlines
        shapes = [*arm.guarded.shapes, centre]
        with_obstacle = [
            ShapePair(-1, outline, shapes[outline].skin + OBSTACLE_MARGIN, np.array([0.0, 0, 1]))
            for outline in outlines
        ]
        pairs = arm.guarded.pairs + obstacles * with_obstacle
        joints = np.arange(len(arm.home))
        moves = np.array(
            [(shapes[p.first].frame <= joints) & (joints < shapes[p.second].frame) for p in pairs]
        )
        levers = moves * np.array([_levers(arm.description, shapes[p.second]) for p in pairs])
        turns = moves * np.array([not joint.slides for joint in arm.description.joints])
        owners = np.repeat(np.eye(obstacles), len(outlines), axis=0)
        return cls(
            Kinematics.of(arm.description),
            Separation.of(shapes, pairs, len(joints)),
            Limiter.of(arm.limits, control_hz),
            float32(moves),
            float32(levers.T),
            float32(turns.T),
            float32(np.vstack([np.zeros((len(arm.guarded.pairs), obstacles)), owners])),
            control_hz,
        )

    @property
    def watch_widths(self) -> list[int]:
        return [SEARCH_ROWS * len(self.moves), 1, 1, 1]

    def sense(
        self, posture: Posture, obstacles: Tensor, watch: Watch
    ) -> tuple[Surroundings, Watch]:
        xp, cross = namespace(posture.frames), self.kinematics.vectors.cross
        placement, radius = self.place(posture.frames, obstacles)
        search = xp.reshape(_batch_last(watch.search), (SEARCH_ROWS, len(self.moves), -1))
        parting = self.separation.part(placement, search)
        normal = _batch_first(turned(placement.first_turn, parting.plane))
        nearest = parting.nearest
        if radius is not None:
            # Several corners tie as the nearest to a sphere, but the push is through its centre.
            nearest = nearest * (1 - xp.sum(self.obstacle_of_pair, axis=1, keepdims=True))
        point = _batch_first(turned(placement.first_turn, nearest) + placement.first_origin)
        wrench = xp.concat([normal, cross(point - posture.tool, normal)], axis=1)
        twist = xp.concat([posture.jacobian, posture.spin], axis=1)
        slope = (xp.matrix_transpose(wrench) @ twist) * self.moves
        gap, height = parting.gap, parting.height
        if radius is not None:
            gap, height = gap - radius, height + radius
        gap, height, plane = map(_batch_first, (gap, height, parting.plane))
        waited = (watch.waited + 1) * as_float(xp.min(gap, axis=1, keepdims=True) < 0)
        search = _batch_first(xp.reshape(parting.search, (self.watch_widths[0], -1)))
        return (
            Surroundings(gap, slope, plane, height, obstacles),
            watch._replace(search=search, waited=waited),
        )

    def steer(self, wanted: Tensor, near: Surroundings, watch: Watch) -> Tensor:
        """`wanted` (batch, joints), bent to slide along what is near, so that a veto is rare.

        Inside the margin, the way out takes the place of nearly all of it.
        """
        xp = namespace(wanted)
        trust = xp.where(watch.waited > 0, MIN_TRUST, 1 - watch.caution)
        step = (wanted * trust)[:, :, None]
        steepness = xp.sum(near.slope * near.slope, axis=2, keepdims=True) + 1e-4
        berth = xp.clip(length(step) * (BERTH_SECONDS * self.control_hz), None, MAX_BERTH)
        room = near.gap[:, :, None] - (STANDOFF + berth * xp.sqrt(steepness))
        approach = min(APPROACH_RATE / self.control_hz, MAX_APPROACH)
        closing = xp.clip(room * approach, -ESCAPE_STEP, None)
        pushes = xp.matrix_transpose(near.slope / steepness)
        for _ in range(2):
            excess = xp.clip(-closing - near.slope @ step, 0.0, None)
            share = excess / (xp.sum(excess, axis=1, keepdims=True) + 1e-9)
            step = step + pushes @ (excess * share)
        return step[:, :, 0]

    def clears(self, position: Tensor, step: Tensor, near: Surroundings, watch: Watch) -> Tensor:
        """Whether `step` from `position`, and braking after it, cross no plane, (batch, 1).

        An arm that is inside a margin may go no deeper.
        """
        xp = namespace(step)
        ticks = xp.floor(xp.abs(step) / self.limiter.max_change)
        early = xp.minimum(ticks, xp.floor(HALF_WAY * xp.max(ticks, axis=1, keepdims=True)))
        ticks = xp.stack([early, ticks])
        travel = (ticks + 1) * (step - sign(step) * ticks * (self.limiter.max_change / 2))
        frames = self.kinematics.frames(xp.reshape(position + travel, (-1, len(self.levers))))

        def twice(values: Tensor) -> Tensor:
            return xp.concat([values, values])

        placement, _ = self.place(frames, twice(near.obstacles))
        plane, height = _batch_last(twice(near.plane)), _batch_last(twice(near.height))
        gaps = xp.reshape(self.separation.gap(placement, plane, height), (len(self.moves), 2, -1))
        distance = xp.abs(travel[1])
        stray = (distance @ self.levers) * (distance @ (self.turns * STRAY_PER_RADIAN) + STRAY)
        least = _batch_first(xp.min(gaps, axis=1)) - xp.clip(stray - STRAY_IN_MARGIN, 0.0, None)
        floor = xp.clip(near.gap, None, 0.0)
        floor = xp.where(watch.waited > PATIENCE, floor, xp.clip(floor, -STANDOFF, None))
        # Counted, not reduced by min, so that a NaN is a veto.
        return xp.sum(as_float(least >= floor), axis=1, keepdims=True) > len(self.moves) - 0.5

    def after(self, watch: Watch, cleared: Tensor) -> Watch:
        vetoed = 1 - as_float(cleared)
        wanted = (1 - MIN_TRUST) * vetoed * as_float(watch.waited < 1)
        caution = watch.caution + CAUTION_RATE * (wanted - watch.caution)
        return watch._replace(caution=caution, vetoed=vetoed)

    def place(self, frames: Tensor, obstacles: Tensor) -> tuple[Placement, Tensor | None]:
        """Also the radius to add for each pair, (pairs, batch), if there are obstacles."""
        placement = self.separation.place(frames)
        if not self.obstacle_of_pair.shape[1]:
            return placement, None
        spheres = self.obstacle_of_pair @ namespace(frames).permute_dims(obstacles, (2, 1, 0))
        return placement._replace(first_origin=placement.first_origin + spheres[:3]), spheres[3]


def _batch_first(values: Tensor) -> Tensor:
    last = values.ndim - 1
    return namespace(values).permute_dims(values, (last, *range(last)))


def _batch_last(values: Tensor) -> Tensor:
    return packed(namespace(values).permute_dims(values, (*range(1, values.ndim), 0)))


def _levers(description: Description, shape: Shape) -> Array:
    """The most that a corner of `shape` moves for a unit of each joint before it [m]."""
    levers, corners, loose = np.zeros(len(description.joints)), shape.corners, 0.0
    for index in reversed(range(shape.frame)):
        joint = description.joints[index]
        along = np.outer(corners @ joint.axis, joint.axis)
        radius = float(np.linalg.norm(corners - along, axis=1).max())
        levers[index] = 1 if joint.slides else radius + loose
        # Wherever this joint puts the corners, they stay within `loose` of its axis.
        loose += radius + (max(-joint.lower, joint.upper) if joint.slides else 0)
        corners = along @ joint.origin[:3, :3].T + joint.origin[:3, 3]
    return levers
