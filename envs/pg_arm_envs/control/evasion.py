"""Getting out of the way of shapes that move: out of the space that they are about to sweep."""

from dataclasses import dataclass
from typing import NamedTuple

from pg_arm_deploy.base.arrays import Tensor, as_float, namespace, to_unit_range
from pg_arm_envs.collision.guard import Guard, Surroundings, damped
from pg_arm_envs.collision.outline import Outline
from pg_arm_envs.collision.shape_pairs import picking_least
from pg_arm_envs.collision.solids import FAR
from pg_arm_envs.control.shape_motion import MIN_SPEED

HORIZON = 2.5  # s for which a shape is taken to keep its velocity
BERTH, FULL_BERTH_SPEED = 0.07, 0.1  # m that the outline keeps from its path, from this speed [m/s]
RATE = 5.0  # of the distance to that berth, a second
PASSES, FLATTEST = 4, 0.01  # of the damper; the second keeps it from pushing on a poor lever


class Evaded(NamedTuple):
    """`evading` (batch, 1) is 1 where the arm is in a shape's path, or at its edge."""

    step: Tensor
    evading: Tensor


@dataclass(frozen=True)
class Evasion:
    outline: Outline
    guard: Guard | None
    control_hz: float

    def stepped_aside(
        self, wanted: Tensor, position: Tensor, velocity: Tensor, around: Surroundings
    ) -> Evaded:
        """The step nearest to `wanted` that leaves every path, and approaches none too fast.

        Args:
            velocity: Of the shapes that are not the cell's, (batch, count, 3) [m/s].
        """
        xp, outline, kinematics = namespace(wanted), self.outline, self.outline.kinematics
        state, count = kinematics.forward(position), int(velocity.shape[1])
        solids = (shapes := around.near.scenery.shapes).around
        velocity = xp.concat([velocity, 0 * solids.centre[:, count:, :, 0]], axis=1)
        centres, radii = outline.spheres(state.frames[:, None], shapes)
        speed = xp.linalg.vector_norm(velocity, axis=2, keepdims=True) + 1e-6
        heading, offset = (velocity / speed)[..., None], centres - solids.centre
        # Each sphere meets each shape where that will be abreast of it.
        ahead = xp.clip(xp.sum(offset * heading, axis=2), 0.0, None)
        shift = heading * xp.minimum(ahead, HORIZON * speed)[:, :, None]
        distance, normal = solids.signed_distance(centres[:, 0], shift)
        aside = (offset - shift) / (
            xp.linalg.vector_norm(offset - shift, axis=2, keepdims=True) + 1e-6
        )
        normal = xp.where(distance[:, :, None] < 0, aside, normal)
        berth = BERTH * to_unit_range(speed * (1 / FULL_BERTH_SPEED))
        gap = distance - radii - berth + FAR * as_float(speed < MIN_SPEED)

        picks = picking_least(gap, axis=1)
        gap, normal = xp.min(gap, axis=1), xp.sum(normal * picks[:, :, None], axis=1)
        torque = kinematics.vectors.cross(centres[:, 0] - state.tool_position, normal)
        wrench = xp.matrix_transpose(xp.concat([normal, torque], axis=1))
        slope = outline.by_joint(
            wrench @ kinematics.twists(state) * (outline.links @ outline.carriers)
        )
        allowed = gap[:, :, None] * (RATE / (self.control_hz * outline.reach))
        step = damped(wanted / outline.units, slope, allowed, PASSES, FLATTEST) * outline.units
        step = self.guard.projected(step, around) if self.guard else step
        evading = xp.min(gap, axis=1, keepdims=True) < BERTH / 2
        return Evaded(xp.where(evading, step, wanted), as_float(evading))
