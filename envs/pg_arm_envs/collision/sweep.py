"""Lower bounds on each pair's distance while the arm moves along a straight line in joint space."""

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
        with_spheres = 2 * arm.rig.extent * model.moves[len(levers) :].T
        fractions = np.linspace(0, 1, SAMPLES + 1)[:, None, None]
        return cls(model, float32(np.hstack([own, with_spheres])), float32(fractions))

    def least_distance(self, start: Tensor, travel: Tensor, near: Clearances) -> Tensor:
        """(batch, pairs) [m], from `start`, where `near` was measured, to `start` + `travel`."""
        xp, model, pairs = namespace(start), self.model, len(self.model.moves)
        positions = xp.reshape(start + travel * self.fractions, (-1, len(model.levers)))
        obstacles = xp.concat((SAMPLES + 1) * [near.obstacles])
        placed, _ = model.place(model.kinematics.frames(positions), obstacles)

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

        distance = xp.abs(travel)
        bent = (distance @ model.turns) * CHORD_ERROR
        bounds = []
        for normal, side, inward, levers in (
            (with_first, model.separation.second, in_second, model.levers),
            (with_second, model.separation.first, in_first, self.back_levers),
        ):
            along = dot(normal, apart) + by_sample(side.lowest(flat(inward)))
            fall = batch_first(xp.min(along[:, 1:], axis=1) - along[:, 0])
            bounds.append(fall - (distance @ levers) * bent)
        return near.distance + xp.maximum(*bounds)
