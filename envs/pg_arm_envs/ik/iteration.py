"""One Levenberg–Marquardt iteration of inverse kinematics, aware of limits and collisions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, as_float, between, float32, namespace, to_unit_range
from pg_arm_envs.collision.clearance import ClearanceModel
from pg_arm_envs.collision.scenery import Scenery
from pg_arm_envs.kinematics.dls import joint_limit_weights, pseudoinverse
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.tasks.protocol import Goal, Task

# λ² = ERROR_DAMPING |e|² + MIN_DAMPING. With less, float32 cannot invert a singular pose.
ERROR_DAMPING, MIN_DAMPING = 0.05, 1e-4
LONGEST_STEP = 0.9  # rad, about as far as a Jacobian holds
LIMIT_ZONE, MIN_WEIGHT = 0.05, 0.02  # of half a joint's range; a joint at its limit can leave it
ROOM = 0.15  # rad from contact, up to which a solution is better for having more room
LIMIT_ROOM = 0.3  # rad from a joint's limit, likewise: a straight move from there needs some
MIN_CLEARANCE = 0.0015  # m beyond the guard's margin; the arm could not settle any nearer


class Iterate(NamedTuple):
    """All but `configuration` and `planes` are (batch, 1), and from before the step.

    Attributes:
        error: The task's [reaches].
        tightness: From 0 in the open to 1 where the arm can just stand; more in a collision.
        cramping: 1 for each joint at a limit, fading with its distance from that.
    """

    configuration: Tensor
    error: Tensor
    tightness: Tensor
    cramping: Tensor
    planes: Tensor


@dataclass(frozen=True)
class IkIteration:
    task: Task
    model: ClearanceModel
    lower: Tensor
    upper: Tensor
    units: Tensor
    identity: Tensor

    @classmethod
    def of(cls, arm: Arm, task: Task, model: ClearanceModel) -> "IkIteration":
        units = joint_units(arm.description, arm.reach)
        constants = (arm.limits.lower, arm.limits.upper, units, np.eye(3))
        lower, upper, units, identity = map(float32, constants)
        return cls(task, model, lower, upper, units, identity)

    def step(
        self,
        configuration: Tensor,
        goal: Goal,
        scenery: Scenery,
        planes: Tensor,
        pull: Tensor,
        max_push: Tensor,
    ) -> Iterate:
        """Δq = J⁺ e + N z + α N ∇d, where N = I − J⁺ J moves the joints and not the tool.

        Args:
            planes: The GJK search of the last iteration.
            pull: z, a step that is taken as far as the goal allows, (batch, joints) [rad or m].
            max_push: The longest step, (batch, 1) [rad], up the gradient ∇d of the room to
                collisions and to the joints' limits.
        """
        xp, kinematics = namespace(configuration), self.task.kinematics
        kinematic = kinematics.forward(configuration)
        jacobian, error = self.task.residual(kinematic, goal)
        near, planes = self.model.measure(kinematic, scenery, planes)
        miss = length(error)

        normalised = (2 * configuration - self.lower - self.upper) / (self.upper - self.lower)
        descent = xp.sum(jacobian * error, axis=1)
        weights = joint_limit_weights(normalised, descent, LIMIT_ZONE) + MIN_WEIGHT
        damping = (ERROR_DAMPING * miss * miss + MIN_DAMPING) * self.identity
        inverse = pseudoinverse(kinematics.vectors, jacobian, damping, weights)

        slopes = near.jacobian * self.units
        steepness = xp.linalg.vector_norm(slopes, axis=2) + 0.01
        tight = xp.clip(1 - (near.distance - MIN_CLEARANCE) / (ROOM * steepness), 0.0, 2.0)
        tightness = xp.max(tight, axis=1, keepdims=True)
        gradient = ((tight * tight / steepness)[:, None] @ slopes)[:, 0]
        lowest, highest = (
            (configuration - end) / (LIMIT_ROOM * self.units) for end in (self.lower, self.upper)
        )
        inwards = to_unit_range(1 - lowest) ** 2 - to_unit_range(1 + highest) ** 2
        gradient, cramping = gradient + inwards, xp.sum(xp.abs(inwards), axis=1, keepdims=True)
        wishes = xp.stack([pull / self.units, gradient], axis=2)
        wishes = wishes - inverse @ (jacobian @ wishes)
        pulled, pushed = wishes[:, :, 0], wishes[:, :, 1]
        # The pull gives way to the push, as it would lead back into the collision.
        pulled = pulled * to_unit_range(
            1 - xp.maximum(tightness, cramping) * as_float(max_push > 0)
        )
        step = (inverse @ error)[:, :, 0] + pulled + pushed * (max_push / (length(pushed) + 0.15))
        step = step * self.units / xp.clip(length(step) * (1 / LONGEST_STEP), 1.0, None)
        moved = between(configuration + step, self.lower, self.upper)
        return Iterate(moved, miss[:, 0], tightness, cramping, planes)
