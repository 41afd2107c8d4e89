"""Lower bounds on each pair's room while the arm moves along a straight line in joint space."""

from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, float32, namespace
from pg_arm_envs.collision.clearance import (
    ClearanceModel,
    Clearances,
    batch_first,
    batch_last,
    lever_arms,
)
from pg_arm_envs.collision.gjk import dot, inverse_rotate, rotate
from pg_arm_envs.collision.shape_sweep import spare_room
from pg_arm_envs.model.arm import Arm

SAMPLES = 3  # evenly spaced, after the start
# Between them, a vertex at radius r that turns by θ in all strays r θ² / (8 SAMPLES²) from the
# chord. A third more allows for joints that turn each other's axes.
CHORD_ERROR = 4 / 3 / (8 * SAMPLES**2)


@dataclass(frozen=True)
class Sweep:
    """A pair's separating plane can move with either of its shapes, and the better bound counts.

    A link that circles a round base stays on its side of its own plane, but not of the base's.

    Attributes:
        back_levers: As the model's levers, for the first shape as seen from the second.
    """

    model: ClearanceModel
    back_levers: Tensor
    fractions: Tensor

    @classmethod
    def of(cls, arm: Arm, model: ClearanceModel) -> "Sweep":
        shapes, description = arm.guarded.shapes, arm.description
        levers = [
            lever_arms(description, shapes[p.second], shapes[p.first]) for p in arm.guarded.pairs
        ]
        own = np.abs(description.coupling()[0]) @ np.transpose(levers)
        with_spheres = 2 * arm.rig.extent * model.moves[len(levers) : model.hull_pairs].T
        fractions = np.linspace(0, 1, SAMPLES + 1)[:, None, None]
        return cls(model, float32(np.hstack([own, with_spheres])), float32(fractions))

    def spare_room(
        self, start: Tensor, travel: Tensor, near: Clearances, margins: Tensor, least: Tensor
    ) -> Tensor:
        """How much further each pair could close, (batch, pairs) [m], on the way from `start`,
        where `near` was measured, to `start` + `travel`.

        Args:
            margins: To which a gap may shrink, (batch, pairs) [m]. Inside, it may not shrink.
            least: Below which a pair of hulls must widen instead, (batch, 1) [m].
        """
        xp, model, hulls = namespace(start), self.model, self.model.hull_pairs
        positions = xp.reshape(start + travel * self.fractions, (-1, len(model.levers)))
        frames, distance = model.kinematics.frames(positions), xp.abs(travel)
        bent = (distance @ model.turns) * CHORD_ERROR
        strayed, room = (distance @ model.levers) * bent, (near.distance - margins)[:, :hulls]
        strays = (strayed[:, :hulls], (distance @ self.back_levers) * bent[:, :hulls])
        spare = (
            self._change(frames, near, *strays) + room - xp.maximum(xp.clip(room, None, 0.0), least)
        )
        if not model.shapes:
            return spare
        shapes, by_sample = near.scenery.shapes, (SAMPLES + 1, -1, 3, int(frames.shape[2]))
        frames = xp.permute_dims(xp.reshape(frames, by_sample), (1, 0, 2, 3))
        more = spare_room(model.shapes, frames, shapes, near.shape_planes, margins[:, hulls:])
        # The levers end at the tool, and a carried part lengthens them.
        further = (bent * bent)[:, hulls:] * (shapes.carried.length / CHORD_ERROR)
        return xp.concat([spare, more - strayed[:, hulls:] - further], axis=1)

    def _change(self, frames: Tensor, near: Clearances, strayed: Tensor, back: Tensor) -> Tensor:
        """The least change of the gap of each pair of hulls, (batch, pairs) [m]."""
        xp, model, pairs = namespace(frames), self.model, self.model.hull_pairs
        placed, _ = model.place(frames, xp.concat((SAMPLES + 1) * [near.scenery.spheres]))

        def by_sample(values: Tensor) -> Tensor:
            return xp.reshape(values, (*map(int, values.shape[:-1]), SAMPLES + 1, -1))

        def flat(values: Tensor) -> Tensor:
            return xp.reshape(values, (3, pairs, -1))

        first, second = by_sample(placed.first_rotation), by_sample(placed.second_rotation)
        apart = by_sample(placed.second_origin - placed.first_origin)
        with_first = rotate(first, batch_last(near.plane)[:, :, None])
        in_second = inverse_rotate(second, with_first)
        with_second = rotate(second, in_second[:, :, :1])
        in_first = inverse_rotate(first, -with_second)

        bounds = []
        for normal, side, inward, stray in (
            (with_first, model.separation.second, in_second, strayed),
            (with_second, model.separation.first, in_first, back),
        ):
            along = dot(normal, apart) + by_sample(side.lowest(flat(inward)))
            bounds.append(batch_first(xp.min(along[:, 1:], axis=1) - along[:, 0]) - stray)
        return xp.maximum(*bounds)
