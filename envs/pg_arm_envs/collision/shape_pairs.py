"""The guard's pairs with a scene: every piece with every shape, and the carried part with the arm.

Each piece shows the guard's damper one shape, the one that it would meet soonest. The braking
check holds it against all of them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_assets.description import Description
from pg_arm_deploy.base.arrays import Array, Tensor, as_float, float32, namespace, on_rows, split
from pg_arm_envs.collision.cutting import Piece, arm_pieces
from pg_arm_envs.collision.pieces import CARRIED_PIECES, Pieces
from pg_arm_envs.collision.scenery import Shapes
from pg_arm_envs.collision.solids import FAR, Solids
from pg_arm_envs.kinematics.forward import Kinematics, KinematicState
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.model.shapes import Shape

MARGIN = 0.0025  # m, of which PyBullet adds 1 mm to each hull


class Planes(NamedTuple):
    """Between each solid and each piece.

    Attributes:
        gap: Beyond the margin, (batch, solids, pieces) [m].
        normal: Towards the piece, (batch, solids, 3, pieces).
    """

    gap: Tensor
    normal: Tensor


class ShapePlanes(NamedTuple):
    """`around` is in the root frame; `held`, of the carried part and the arm, in the tool's."""

    around: Planes
    held: Planes


class Contacts(NamedTuple):
    """A column a pair: its gap (batch, pairs) [m], and a point and a normal (batch, 3, pairs)."""

    gap: Tensor
    point: Tensor
    normal: Tensor


@dataclass(frozen=True)
class ShapePairs:
    """The pairs are the moving pieces, the carried part's, and each link that it can touch.

    Attributes:
        below: The pieces of those links; `links` (pieces, links) marks whose they are.
        guarded_apart: FAR for the arm's pieces, which other pairs keep from the cell's obstacles.
        carriers: Marks the moving joints that carry each piece, (moving joints, pieces).
    """

    kinematics: Kinematics
    moving: Pieces
    below: Pieces
    links: Tensor
    guarded_apart: Tensor
    carriers: Tensor

    @classmethod
    def of(cls, arm: Arm, rounded: bool) -> tuple["ShapePairs", list[tuple[Shape, Shape]]]:
        """Also what stands for the two ends of each pair. With `rounded`, each of the arm's pieces
        is a sphere that does not contain it: quick, and good enough to learn on."""
        description, pieces = arm.description, arm_pieces(arm)
        hand = description.tool_segment
        moving = [piece for piece in pieces if piece.segment]
        below = [p for p in pieces if hand - 1 not in description.joints_above(p.segment)]
        links = sorted({piece.segment for piece in below})
        world, tool = Shape(0, np.zeros((1, 3)), 0), Shape(hand, description.tool[None, :3, 3], 0)
        ends = [(world, _shape([piece])) for piece in moving] + CARRIED_PIECES * [(world, tool)]
        pairs = cls(
            Kinematics.of(description),
            Pieces.of(description, moving, rounded),
            Pieces.of(description, below, rounded),
            float32([[piece.segment == link for link in links] for piece in below]),
            float32(FAR * (np.arange(len(ends)) < len(moving))),
            carriers_of(description, [second.frame for _, second in ends]),
        )
        by_link = ([piece for piece in below if piece.segment == link] for link in links)
        return pairs, ends + [(_shape(own), tool) for own in by_link]

    @property
    def counts(self) -> list[int]:
        return [len(self.guarded_apart), int(self.links.shape[1])]

    def planes(self, frames: Tensor, tool: Tensor, shapes: Shapes) -> tuple[Planes, Tensor]:
        """Those with the shapes, and the pieces' centres (batch, 3, pieces)."""
        xp, placed, carried = namespace(frames), self.moving.place(frames), shapes.carried
        centres = xp.concat([placed[:, :, 3], carried.place(tool)], axis=2)
        distance, normal = shapes.around.signed_distance(centres)
        counts = [len(self.moving.spans), CARRIED_PIECES]
        (own, its), (own_normal, its_normal) = split(distance, counts, 2), split(normal, counts, 3)
        gaps = [
            own - self.moving.extent(placed, own_normal),
            its - carried.extent(tool, its_normal),
        ]
        gap = xp.concat(gaps, axis=2) + (shapes.around.fixed * self.guarded_apart - MARGIN)
        return Planes(gap, normal), centres

    def measure(
        self, state: KinematicState, shapes: Shapes, twist: Tensor | None
    ) -> tuple[Contacts, ShapePlanes]:
        """`twist` (batch, 6, moving joints) is how each joint is about to move the tool, if so."""
        xp, tool = namespace(state.frames), tool_frame(state)
        around, centres = self.planes(state.frames, tool, shapes)
        soon = around.gap
        if twist is not None:
            shift, turn = split(twist @ self.carriers, [3, 3], 1)
            shift = shift + self.kinematics.vectors.cross(turn, centres - state.tool_position)
            soon = soon + xp.clip(xp.sum(around.normal * shift[:, None], axis=2), None, 0.0)
        chosen = picking_least(soon, axis=1)
        normal = xp.sum(around.normal * chosen[:, :, None], axis=1)
        contacts = Contacts(xp.sum(around.gap * chosen, axis=1), centres, normal)

        none = 0 * tool[:, :, :1]
        by_piece, by_link = none + 0 * self.below.spans, none + 0 * self.links[0]
        empty = Held(
            Contacts(by_link[:, 0] + FAR, by_link, by_link + 0),
            Planes(by_piece[:, :1] + FAR, by_piece[:, None]),
        )
        given = (state.frames, tool, shapes.carried.whole)
        held = on_rows(shapes.carried.is_there, self._held, empty, *given)
        both = zip(contacts, held.contacts, strict=True)
        return Contacts(*(xp.concat(x, axis=-1) for x in both)), ShapePlanes(around, held.planes)

    def _held(self, frames: Tensor, tool: Tensor, part: Solids) -> "Held":
        xp, placed = namespace(frames), self.below.place(frames)
        seen = seen_from(tool, placed)
        distance, normal = part.signed_distance(seen[:, :, 3])
        gap = distance - self.below.extent(seen, normal) - MARGIN
        chosen = picking_least(xp.matrix_transpose(gap) + FAR * (1 - self.links), axis=1)
        towards_part = -(tool[:, :, :3] @ normal[:, 0])
        contacts = Contacts((gap @ chosen)[:, 0], placed[:, :, 3] @ chosen, towards_part @ chosen)
        return Held(contacts, Planes(gap, normal))


class Held(NamedTuple):
    contacts: Contacts
    planes: Planes


def tool_frame(state: KinematicState) -> Tensor:
    """The tool's axes and origin, (batch, 3, 4)."""
    return namespace(state.frames).concat([state.tool_rotation, state.tool_position], axis=2)


def seen_from(tool: Tensor, placed: Tensor) -> Tensor:
    """`placed` (batch, 3, 4, pieces), in the tool's frame."""
    xp, count = namespace(tool), int(placed.shape[3])
    axes, centres = split(placed, [3, 1], 2)
    moved = xp.concat([axes, centres - tool[:, :, 3:, None]], axis=2)
    turned = xp.matrix_transpose(tool[:, :, :3]) @ xp.reshape(moved, (-1, 3, 4 * count))
    return xp.reshape(turned, (-1, 3, 4, count))


def carriers_of(description: Description, segments: list[int]) -> Array:
    """Marks the moving joints that carry each of `segments`, (moving joints, segments)."""
    joints = range(len(description.moving_joints))
    return float32([[joint in description.joints_above(n) for n in segments] for joint in joints])


def picking_least(values: Tensor, axis: int) -> Tensor:
    """Weights that pick the least. Ties share, so that order does not matter."""
    xp = namespace(values)
    marks = as_float(values <= xp.min(values, axis=axis, keepdims=True))
    return marks / xp.sum(marks, axis=axis, keepdims=True)


def _shape(pieces: list[Piece]) -> Shape:
    return Shape(pieces[0].segment, np.vstack([p.vertices + p.centre for p in pieces]), 0)
