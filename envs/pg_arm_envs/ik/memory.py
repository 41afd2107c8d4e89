"""The solutions of the last goals, so that a redundant arm meets a goal as it did a lap ago."""

from pg_arm_deploy.base.arrays import Tensor, as_float, namespace
from pg_arm_envs.kinematics.vectors import length

REMEMBERED = 16
SAME_GOAL = 0.005  # reaches


def recalled(memory: Tensor, features: Tensor, joints: int) -> tuple[Tensor, Tensor]:
    """Whether the goal with these `features` is known (batch, 1), and its newest solution."""
    xp, width = namespace(memory), int(features.shape[1])
    rows = xp.reshape(memory, (-1, REMEMBERED, width + joints))
    known = as_float(
        xp.linalg.vector_norm(rows[:, :, :width] - features[:, None], axis=2) < SAME_GOAL
    )
    newest = known * as_float(xp.cumulative_sum(known, axis=1) < 1.5)
    solution = (newest[:, None] @ rows[:, :, width:])[:, 0]
    return length(solution) > 0, solution  # An empty row is zeros.


def remembered(memory: Tensor, features: Tensor, solution: Tensor, rows: Tensor) -> Tensor:
    """With `solution` added in the `rows` marked (batch, 1), and the oldest forgotten."""
    xp, width = namespace(memory), int(features.shape[1]) + int(solution.shape[1])
    return xp.where(rows, xp.concat([features, solution, memory[:, :-width]], axis=1), memory)
