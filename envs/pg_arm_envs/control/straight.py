"""Straight moves, by resolved-rate control. They are computed, and the network has no part."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, as_float, float32, namespace, to_unit_range
from pg_arm_deploy.limiter import TINY, Limiter, Motion, braking_step
from pg_arm_envs.collision.guard import Guard, Surroundings
from pg_arm_envs.kinematics.dls import pseudoinverse
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.tasks.protocol import ArmState, Task, TaskOutput

DAMPING = 0.01  # reaches; with more, the tool would leave the line well before a singularity
LIMIT_SHARE = 0.7  # of the acceleration limits; the rest is for keeping to the line
BRISK = 0.95  # of the speed limits, likewise
# The share of the tool's distance from the line that is removed in a second. A step along the
# Jacobian leaves a curved joint path on the outside, and a lagging servo on the inside; at this
# rate the two cancel.
CORRECTION_RATE = 12.0
MAX_BEND = 0.3  # m/s²; a servo that lags by 0.1 s then cuts the curve by about a millimetre
SWERVE_SHARE = 0.2  # of the acceleration limits; towards a singularity, the need grows quickly
MAX_DEVIATION = 0.0016  # m from the line, at which the move stops; it slows from two thirds of that
PROBE = 0.1  # rad
LIMIT_ROOM = 0.005  # rad before a joint's limit, at which the move ends


class LineState(NamedTuple):
    """Zeros at first.

    Attributes:
        whole: The task's error where the line begins, (batch, rows) [reaches].
        blending: 1 while the arm still turns in from its last move, (batch, 1).
    """

    whole: Tensor
    blending: Tensor


class LineStep(NamedTuple):
    step: Tensor
    state: LineState


@dataclass(frozen=True)
class StraightLine:
    task: Task
    limiter: Limiter
    guard: Guard | None
    units: Tensor
    damping: Tensor = field(default_factory=lambda: float32(DAMPING**2 * np.eye(3)))

    def step(
        self,
        state: LineState,
        new_goal: Tensor,
        now: ArmState,
        aim: TaskOutput,
        motion: Motion,
        tool_speed: Tensor,
        around: Surroundings,
    ) -> LineStep:
        """Δq = J⁺ e₀ Δs + k J⁺ (e − s e₀). The guard shortens the first term, and bends nothing.

        On the line, with an even turn, the task's `error` e is a share s of the first one, e₀.

        Args:
            tool_speed: The most that is wanted, (batch, 1) [m/s]; 0 for as fast as it can.
        """
        xp, limiter, error = namespace(tool_speed), self.limiter, aim.residual[:, :, 0]
        blending = new_goal | (state.blending > 0)
        whole = xp.where(blending, error, state.whole)
        left = _share(error, whole)
        deviation = error - left * whole
        inverse = pseudoinverse(self.task.kinematics.vectors, aim.jacobian, self.damping)
        solved = inverse @ xp.stack([whole, deviation], axis=2)
        tangent, back = solved[:, :, 0] * self.units, solved[:, :, 1] * self.units

        last = _share(motion.step, tangent)
        size = xp.abs(tangent) + TINY
        room = xp.where(
            tangent > 0, limiter.upper - motion.setpoint, motion.setpoint - limiter.lower
        )
        room = xp.min(
            xp.clip(room - LIMIT_ROOM * self.units, 0.0, None) / size, axis=1, keepdims=True
        )
        room = xp.minimum(room, xp.abs(left)) * size
        change = LIMIT_SHARE * limiter.max_change
        longest = xp.minimum(braking_step(room, change), BRISK * limiter.max_step)
        quicker = xp.abs(last) * size + change
        advance = xp.min(xp.minimum(longest, quicker) / size, axis=1, keepdims=True)
        advance = xp.minimum(
            advance, self._advance_for_curvature(now, aim, whole, tangent, inverse)
        )
        strayed = length(deviation) * (self.task.reach / MAX_DEVIATION)
        advance = advance * to_unit_range(3 - 3 * strayed)
        capped = tool_speed / (
            length(whole[:, :3]) * (self.task.reach * self.task.control_hz) + TINY
        )
        advance = xp.where(tool_speed > 0, xp.minimum(advance, capped), advance)

        sideways = limiter.share_within(motion.step - xp.clip(last, 0.0, None) * tangent) < 1
        correction = limiter.approach(back * min(CORRECTION_RATE / self.task.control_hz, 1), 0.3)
        along = tangent * xp.where(left < 0, -advance, advance)
        along = self.guard.slowed(along, around) if self.guard else along
        return LineStep(along + correction, LineState(whole, as_float(blending & sideways)))

    def _advance_for_curvature(
        self, now: ArmState, aim: TaskOutput, whole: Tensor, tangent: Tensor, inverse: Tensor
    ) -> Tensor:
        """The Δs that the line's curvature in joint space allows, found by trying a step along it.

        That step bends the tool's path by ½ J̇ q̇, and the joints must swerve to make up for it.
        """
        xp, task = namespace(tangent), self.task
        probe = PROBE / (length(tangent / self.units) + TINY)
        there = task.kinematics.forward(now.position + probe * tangent)
        missed = task.residual(there, aim.goal)[1] - aim.residual + (probe * whole)[:, :, None]
        swerve = 2 * (inverse @ missed)[:, :, 0] * self.units
        sideways = missed[:, :, 0] - _share(missed[:, :, 0], whole) * whole
        by_bend = MAX_BEND / task.control_hz**2 / (length(sideways) * task.reach + TINY)
        by_swerve = xp.min(self.limiter.max_change / (xp.abs(swerve) + TINY), axis=1, keepdims=True)
        return probe * xp.sqrt(xp.minimum(by_bend, SWERVE_SHARE * by_swerve))


def _share(vectors: Tensor, of: Tensor) -> Tensor:
    """How many times `of` fits into `vectors`, by least squares, (batch, 1)."""
    total = namespace(of).sum
    return total(vectors * of, axis=1, keepdims=True) / (
        total(of * of, axis=1, keepdims=True) + TINY
    )
