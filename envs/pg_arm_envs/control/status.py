"""What the exported file reports of a tick: the measured error, and why a goal is blocked."""

from typing import NamedTuple

from pg_arm_deploy.base.arrays import Tensor, as_float, namespace
from pg_arm_deploy.limiter import Limiter
from pg_arm_deploy.signals import NEAR_GUARD, Cause, Signals
from pg_arm_envs.control.guidance import Verdict
from pg_arm_envs.control.request import Request
from pg_arm_envs.control.state import LawState
from pg_arm_envs.tasks.protocol import Goal, Task

FAR = 1000.0  # m
NEAR_LIMIT = 0.02  # rad, within which a joint's limit is the cause of a stall


class Reporter(NamedTuple):
    task: Task
    limiter: Limiter
    units: Tensor
    with_itself: Tensor

    def reported(
        self,
        state: LawState,
        reading: Tensor,
        goal: Goal,
        request: Request,
        verdict: Verdict,
        distances: Tensor,
    ) -> LawState:
        """`state` with its signals. The error is that of the reading alone, not of any estimate."""
        xp, kinematic = namespace(reading), self.task.kinematics.forward(reading)
        error, angle = self.task.miss(kinematic, goal)
        off = xp.max(xp.abs(request.joints - reading) / self.units, axis=1, keepdims=True)
        angle = xp.where(request.to_joints, xp.maximum(off, angle), angle)
        gap, blocked = xp.min(distances, axis=1, keepdims=True), as_float(verdict.blocked)
        cause = blocked * self._cause(state, verdict.unsolved, gap, request.straight)
        cell = xp.min(distances + FAR * self.with_itself, axis=1, keepdims=True)
        signals = (state.signals.begun, error, angle, blocked, state.guard.vetoed, gap, cause, cell)
        pose = xp.concat([kinematic.tool_rotation, kinematic.tool_position], axis=2)
        return state._replace(signals=Signals(*signals), tool_pose=xp.reshape(pose, (-1, 12)))

    def _cause(self, state: LawState, unsolved: Tensor, gap: Tensor, straight: Tensor) -> Tensor:
        xp, limiter, setpoint = namespace(gap), self.limiter, state.motion.setpoint
        room = xp.minimum(setpoint - limiter.lower, limiter.upper - setpoint) / self.units
        at_limit = xp.min(room, axis=1, keepdims=True) < NEAR_LIMIT
        cause = xp.where(straight, float(Cause.SINGULARITY), 0 * gap + float(Cause.NO_WAY))
        cause = xp.where(at_limit, float(Cause.JOINT_LIMIT), cause)
        cause = xp.where(gap < NEAR_GUARD, float(Cause.COLLISION), cause)
        no_solution = xp.where(
            state.guidance.ik.met > 0,
            float(Cause.GOAL_COLLIDES),
            0 * gap + float(Cause.OUT_OF_REACH),
        )
        return xp.where(unsolved, no_solution, cause)
