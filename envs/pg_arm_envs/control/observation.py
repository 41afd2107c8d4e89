"""The observation's parts that every task has. docs/environments.md describes each."""

from pg_arm_deploy.base.arrays import Tensor, namespace
from pg_arm_deploy.limiter import Limiter
from pg_arm_envs.collision.guard import GuardState
from pg_arm_envs.control.guidance import GuidanceState
from pg_arm_envs.control.stall import StallDetector
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.tasks.protocol import ArmState

OBSERVATION_BOUND = 10.0


def motion_parts(
    now: ArmState,
    limiter: Limiter,
    feedforward: Tensor,
    full_step: Tensor,
    guard: GuardState,
    hides_motion: bool,
) -> dict[str, Tensor]:
    xp, normalised = namespace(full_step), now.normalised_position
    cubed = normalised * normalised * normalised
    parts = {
        "joint_position": normalised,
        "near_limit": cubed * cubed * cubed,
        "joint_sine": xp.sin(now.position),
        "joint_cosine": xp.cos(now.position),
    }
    if hides_motion:
        return parts
    return parts | {
        "speed": now.step / limiter.max_step,
        "scaled_step": 2 * xp.tanh((now.step - feedforward) / (2 * full_step + 1e-7)),
        "caution": 2 * guard.caution,
    }


def way_parts(
    way: Tensor, guidance: GuidanceState, error: Tensor, detector: StallDetector
) -> dict[str, Tensor]:
    xp = namespace(way)
    return {
        "way": 2 * way / (xp.max(xp.abs(way), axis=1, keepdims=True) + 1e-6),
        "way_length": 0.5 * xp.log(length(way) + 1e-3) + 1,
        "way_miss": 2 * xp.tanh(guidance.ik.error / (xp.clip(error, None, 0.05) + 1e-4)),
        "stalling": guidance.stall.ticks * (2 / detector.ticks),
    }


def assembled(parts: dict[str, Tensor]) -> Tensor:
    xp = namespace(parts["way"])
    return xp.clip(xp.concat(list(parts.values()), axis=1), -OBSERVATION_BOUND, OBSERVATION_BOUND)
