"""The arm as a few spheres, for a quick, smooth sense of the shapes. Safety never rests on it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, float32, namespace
from pg_arm_envs.collision.cutting import arm_pieces
from pg_arm_envs.collision.pieces import CARRIED_PIECES, Pieces
from pg_arm_envs.collision.scenery import Shapes
from pg_arm_envs.collision.shape_pairs import carriers_of
from pg_arm_envs.collision.solids import FAR
from pg_arm_envs.kinematics.forward import Kinematics, KinematicState
from pg_arm_envs.model.arm import Arm, joint_units

PIECES = 22
SOFTNESS = 0.04  # reaches, over which a shape's weight falls by a factor e
MOST_SOFTNESSES = 25.0


class Sensed(NamedTuple):
    """What each link, and last the carried part, senses at some configurations of each arm.

    Attributes:
        gap: To the nearest shape, (batch, configurations, links) [reaches].
        weight: The sum of exp(−gap / SOFTNESS) over its spheres and the shapes, likewise.
        normal: The mean, by those weights, of the ways out, (batch, configurations, links, 3).
        slope: How a unit of each joint moves the link along them, (…, links, joints) [reaches].
        by_solid: The weights' sums for each solid, (batch, solids, configurations).
    """

    gap: Tensor
    weight: Tensor
    normal: Tensor
    slope: Tensor
    by_solid: Tensor


@dataclass(frozen=True)
class Outline:
    """The last two spheres are the ends of the carried part.

    Attributes:
        links: Marks the link of each sphere, (spheres, links).
        carriers: Marks the moving joints that carry each link, (links, moving joints).
        standing: FAR for the spheres of the first link, which the cell's table does not hinder.
    """

    kinematics: Kinematics
    pieces: Pieces
    links: Tensor
    carriers: Tensor
    standing: Tensor
    units: Tensor
    reach: float

    @classmethod
    def of(cls, arm: Arm) -> "Outline":
        description, pieces = arm.description, [p for p in arm_pieces(arm, PIECES) if p.segment]
        segments = [piece.segment for piece in pieces]
        links = sorted(set(segments))
        owners = [*map(links.index, segments), len(links), len(links)]
        return cls(
            Kinematics.of(description),
            Pieces.of(description, pieces, rounded=True),
            float32(np.eye(len(links) + 1)[owners]),
            float32(carriers_of(description, [*links, description.tool_segment]).T),
            float32(FAR * (np.array([*segments, 0, 0]) == 1)),
            float32(joint_units(description, arm.reach)),
            arm.reach,
        )

    def spheres(self, frames: Tensor, shapes: Shapes) -> tuple[Tensor, Tensor]:
        """Centres (batch, configurations, 3, spheres) and radii (batch, 1, spheres) [m], from
        `frames` (batch, configurations, 3, 4·segments)."""
        xp, carried, count = namespace(frames), shapes.carried, len(self.pieces.spans)
        own = frames @ self.pieces.picks[:, -count:]
        tool, ends = frames @ self.kinematics.tool_picks, slice(None, None, CARRIED_PIECES - 1)
        its = tool[..., :3] @ carried.centres[:, None, :, ends] + tool[..., 3:]
        radius = carried.mean_radius
        radii = [self.pieces.padding + 0 * radius, radius, radius]
        return xp.concat([own, its], axis=3), xp.concat(radii, axis=2)

    def least_gap(self, positions: Tensor, shapes: Shapes) -> Tensor:
        """At `positions` (batch, configurations, joints), (batch, configurations) [reaches]."""
        xp, count = namespace(positions), int(positions.shape[1])
        frames = self.kinematics.frames(xp.reshape(positions, (-1, len(self.units))))
        centres, radii = self.spheres(_unflattened(frames, count), shapes)
        distance = shapes.around.distance(_side_by_side(centres))
        gap = xp.min(self._by_configuration(distance, shapes), axis=1) - radii
        return xp.min(gap, axis=2) * (1 / self.reach)

    def sense(self, state: KinematicState, count: int, shapes: Shapes) -> Sensed:
        """`state` holds `count` configurations of each arm in a row."""
        xp, spheres = namespace(state.frames), len(self.links)
        centres, radii = self.spheres(_unflattened(state.frames, count), shapes)
        distance, normal = shapes.around.signed_distance(_side_by_side(centres))
        gap = (self._by_configuration(distance, shapes) - radii[:, None]) * (1 / self.reach)
        weight = xp.exp(xp.clip(gap * (-1 / SOFTNESS), -MOST_SOFTNESSES, MOST_SOFTNESSES))
        solids = int(distance.shape[1])
        force = xp.sum(normal * xp.reshape(weight, (-1, solids, 1, count * spheres)), axis=1)
        force = xp.permute_dims(xp.reshape(force, (-1, 3, count, spheres)), (0, 2, 1, 3))
        force, points = (xp.reshape(each, (-1, 3, spheres)) for each in (force, centres))
        total = xp.sum(weight, axis=1) @ self.links
        torque = self.kinematics.vectors.cross(points - state.tool_position, force)
        wrench = xp.matrix_transpose(xp.concat([force, torque], axis=1) @ self.links)
        wrench = wrench / xp.reshape(total, (-1, len(self.carriers), 1))
        slope = self.by_joint(wrench @ self.kinematics.twists(state) * self.carriers)
        by_link = xp.min(xp.min(gap, axis=1)[..., None] + FAR * (1 - self.links), axis=2)
        normal, slope = (_unflattened(each, count) for each in (wrench[:, :, :3], slope))
        return Sensed(by_link, total, normal, slope, xp.sum(weight, axis=3))

    def by_joint(self, slope: Tensor) -> Tensor:
        """From metres for each moving joint to reaches for a unit of each controlled one."""
        coupling = self.kinematics.coupling
        slope = slope @ namespace(slope).matrix_transpose(coupling.matrix) if coupling else slope
        return slope * (self.units / self.reach)

    def _by_configuration(self, distance: Tensor, shapes: Shapes) -> Tensor:
        """(batch, solids, configurations, spheres)"""
        solids, points = map(int, distance.shape[1:])
        shape = (-1, solids, points // len(self.links), len(self.links))
        exempt = shapes.around.fixed[..., None] * self.standing
        return namespace(distance).reshape(distance, shape) + exempt


def way_out(sensed: Sensed) -> tuple[Tensor, Tensor]:
    """For the whole arm: the mean normal (batch, configurations, 3), and the direction in which
    the joints gain room, (batch, configurations, joints), which is short where they disagree."""
    xp = namespace(sensed.gap)
    shares = (sensed.weight / xp.sum(sensed.weight, axis=2, keepdims=True))[:, :, None]
    slope = (shares @ sensed.slope)[:, :, 0]
    return (shares @ sensed.normal)[:, :, 0], softly_unit(slope)


def softly_unit(slope: Tensor) -> Tensor:
    return slope / (namespace(slope).linalg.vector_norm(slope, axis=-1, keepdims=True) + 0.1)


def _unflattened(values: Tensor, count: int) -> Tensor:
    return namespace(values).reshape(values, (-1, count, *map(int, values.shape[1:])))


def _side_by_side(centres: Tensor) -> Tensor:
    xp, (count, _, spheres) = namespace(centres), map(int, centres.shape[1:])
    return xp.reshape(xp.permute_dims(centres, (0, 2, 1, 3)), (-1, 3, count * spheres))
