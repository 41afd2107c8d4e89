"""Reaching: bring the tool point to a goal point, in any orientation. Other tasks build on it."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from pg_arm_deploy.base.arrays import Array, Tensor, float32, namespace, sign
from pg_arm_envs.env.sampler import EpisodeSampler
from pg_arm_envs.kinematics.dls import least_squares_step
from pg_arm_envs.kinematics.forward import Kinematics, KinematicState
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.tasks.protocol import Aim, ArmState, Block, EpisodeSpecs, Goal

DAMPING = 0.05  # of the reach
TINY = 1e-9
MIN_LEVERAGE = 0.3  # towards a singularity the least-squares step vanishes; this keeps a way out
FARTHEST = 2.1  # reaches from the tool; the network has never seen a goal beyond
LIMIT_ZONE = 0.2  # of half a joint's range


@dataclass(frozen=True)
class Reach:
    inputs: ClassVar[tuple[str, ...]] = ("goal_position",)
    tolerance: ClassVar[float] = 1e-3
    moving: ClassVar[bool] = False
    effort: ClassVar[float] = 1.0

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

    def goal_of(self, posture: KinematicState) -> Goal:
        """The goal that `posture` meets."""
        return {"goal_position": posture.tool_position[:, :, 0]}

    def marks(self, goal: Goal) -> Tensor:
        """The goal as a point, in a space where like goals lie close."""
        return goal["goal_position"] * (1 / self.reach)

    def blocks(self, posture: KinematicState, goal: Goal) -> list[Block]:
        offset = goal["goal_position"][:, :, None] - posture.tool_position
        return [(posture.jacobian * (self.units / self.reach), offset * (1 / self.reach))]

    def miss(self, posture: KinematicState, goal: Goal) -> tuple[Tensor, Tensor]:
        distance = length(goal["goal_position"] - posture.tool_position[:, :, 0])
        return distance, 0 * distance

    def aim(self, now: ArmState, goal: Goal, memory: Tensor) -> Aim:
        xp, vectors = namespace(now.position), self.kinematics.vectors
        goal = goal | {"goal_position": self._drawn_in(goal["goal_position"], now.posture)}
        blocks, damping = self.blocks(now.posture, goal), DAMPING**2 * self.identity
        (jacobian, offset), errors = blocks[0], xp.concat([e for _, e in blocks], axis=1)
        error = length(errors)
        blocks = [(rows, part / (error + TINY)) for rows, part in blocks]

        step = least_squares_step(vectors, blocks, damping)
        leverage = length(step) + MIN_LEVERAGE
        # Again, with each joint that the step would push into its limit faded out.
        room_ahead = 1 - sign(step) * now.normalised_position
        freedom = xp.clip(room_ahead * (1 / LIMIT_ZONE), 0.0, 1.0)
        freed = [(rows * freedom[:, None, :], part) for rows, part in blocks]
        free_step = freedom * least_squares_step(vectors, freed, damping)

        # The angle about each joint's axis from the tool round to the goal.
        goal_jacobian = jacobian + vectors.cross(now.posture.angular_jacobian, offset)
        sine, cosine = xp.sum(jacobian * offset, axis=1), xp.sum(jacobian * goal_jacobian, axis=1)
        swing_size = xp.sqrt(sine * sine + cosine * cosine) + 0.01

        parts = {
            "tool_position": now.posture.tool_position[:, :, 0] * (1 / self.reach),
            "goal": self.marks(goal),
            "goal_direction": (errors / (error + TINY))[:, :, 0],
            "log_error": 0.25 * xp.log(error[:, 0] + 1e-3) + 1,
            "least_squares_direction": 2 * step / leverage,
            "log_leverage": xp.log(leverage),
            "free_direction": 2 * free_step / (length(free_step) + MIN_LEVERAGE),
            "swing_sine": sine / swing_size,
            "swing_cosine": cosine / swing_size,
        }
        left, point = error[:, 0], goal["goal_position"]
        aim = Aim(left * self.reach, left * leverage, parts, point, 0 * step, memory)
        return self.guided(aim, now, goal, free_step * left)

    def guided(self, aim: Aim, now: ArmState, goal: Goal, local_step: Tensor) -> Aim:
        """A task may add to `aim` here. `local_step` is the least-squares one, in joint units."""
        return aim

    def draw(
        self, sampler: EpisodeSampler, rng: np.random.Generator, starts: Array
    ) -> EpisodeSpecs:
        return self.goal_of(self.kinematics.forward(sampler.goal_poses(rng, len(starts))))

    def goal_at(self, cases: EpisodeSpecs, seconds: Array) -> Goal:
        return {name: cases[name] for name in self.inputs}

    def _drawn_in(self, point: Tensor, posture: KinematicState) -> Tensor:
        offset = point - posture.tool_position[:, :, 0]
        excess = 1 - FARTHEST * self.reach / (length(offset) + TINY)
        return point - offset * namespace(point).clip(excess, 0.0, None)
