"""Reaching: bring the tool point to a goal point, in any orientation. Other tasks build on it."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from pg_arm_deploy.base.arrays import Array, Tensor, float32, namespace
from pg_arm_envs.kinematics.dls import joint_limit_weights, pseudoinverse
from pg_arm_envs.kinematics.forward import Kinematics, KinematicState
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.tasks.protocol import ArmState, EpisodeSpecs, Goal, Sampler, TaskOutput

DAMPING = 0.05  # of the reach; it keeps the observed step bounded at a singularity
TINY = 1e-9
MIN_GAIN = 0.3  # towards a singularity the least-squares step vanishes; this keeps a way out
FARTHEST = 2.1  # reaches from the tool; the network has never seen a goal beyond
LIMIT_ZONE = 0.2  # of half a joint's range, over which a joint is faded out


@dataclass(frozen=True)
class Reach:
    inputs: ClassVar[tuple[str, ...]] = ("goal_position",)
    tolerance: ClassVar[float] = 1e-3
    moving: ClassVar[bool] = False
    among_obstacles: ClassVar[bool] = False
    among_shapes: ClassVar[bool] = False
    budget_factor: ClassVar[float] = 1.0
    homing: ClassVar[float] = 0.25  # With four spare joints, more would lengthen every move.
    ik_seeds: ClassVar[int] = 3072

    kinematics: Kinematics
    control_hz: float
    reach: float
    units: Tensor
    identity: Tensor

    @classmethod
    def of(cls, arm: Arm, control_hz: float) -> Self:
        units = float32(joint_units(arm.description, arm.reach))
        return cls(Kinematics.of(arm.description), control_hz, arm.reach, units, float32(np.eye(3)))

    @property
    def memory_size(self) -> int:
        return 0

    def goal_of(self, kinematic: KinematicState) -> Goal:
        return {"goal_position": kinematic.tool_position[:, :, 0]}

    def features(self, goal: Goal) -> Tensor:
        return goal["goal_position"] * (1 / self.reach)

    def residual(self, kinematic: KinematicState, goal: Goal) -> tuple[Tensor, Tensor]:
        offset = goal["goal_position"][:, :, None] - kinematic.tool_position
        return kinematic.jacobian * (self.units / self.reach), offset * (1 / self.reach)

    def miss(self, kinematic: KinematicState, goal: Goal) -> tuple[Tensor, Tensor]:
        distance = length(goal["goal_position"] - kinematic.tool_position[:, :, 0])
        return distance, 0 * distance

    def aim(self, now: ArmState, goal: Goal, memory: Tensor) -> TaskOutput:
        xp, vectors, kinematic = namespace(now.position), self.kinematics.vectors, now.kinematic
        goal = goal | {"goal_position": self._drawn_in(goal["goal_position"], kinematic)}
        jacobian, residual = self.residual(kinematic, goal)
        error, damping = length(residual)[:, 0], DAMPING**2 * self.identity
        direction = residual / (error[:, None] + TINY)

        step = (pseudoinverse(vectors, jacobian, damping) @ direction)[:, :, 0]
        gain = length(step) + MIN_GAIN
        weights = joint_limit_weights(now.normalised_position, step, LIMIT_ZONE)
        free_step = (pseudoinverse(vectors, jacobian, damping, weights) @ direction)[:, :, 0]

        # The angle about each joint's axis from the tool round to the goal.
        linear, offset = jacobian[:, :3], residual[:, :3]
        at_goal = linear + vectors.cross(kinematic.angular_jacobian, offset)
        sine, cosine = xp.sum(linear * offset, axis=1), xp.sum(linear * at_goal, axis=1)
        swing_size = xp.sqrt(sine * sine + cosine * cosine) + 0.01

        parts = {
            "tool_position": kinematic.tool_position[:, :, 0] * (1 / self.reach),
            "goal": self.features(goal),
            "goal_direction": direction[:, :, 0],
            "log_error": 0.25 * xp.log(error + 1e-3) + 1,
            "least_squares_direction": 2 * step / gain,
            "log_leverage": xp.log(gain),
            "free_direction": 2 * free_step / (length(free_step) + MIN_GAIN),
            "swing_sine": sine / swing_size,
            "swing_cosine": cosine / swing_size,
        }
        found = (jacobian, residual, error, free_step * error, gain * error, parts)
        return TaskOutput(goal, *found, 0 * step, memory)

    def draw(self, sampler: Sampler, rng: np.random.Generator, starts: Array) -> EpisodeSpecs:
        solution = sampler.goal_poses(rng, len(starts))
        return self.goal_of(self.kinematics.forward(solution)) | {"solution": solution}

    def goal_at(self, specs: EpisodeSpecs, seconds: Array) -> Goal:
        return {name: specs[name] for name in self.inputs}

    def _drawn_in(self, point: Tensor, kinematic: KinematicState) -> Tensor:
        offset = point - kinematic.tool_position[:, :, 0]
        excess = 1 - FARTHEST * self.reach / (length(offset) + TINY)
        return point - offset * namespace(point).clip(excess, 0.0, None)
