"""Damped least squares: the joint step that best makes a small move of the tool."""

from pg_arm_deploy.base.arrays import Tensor, namespace, sign, split, to_unit_range
from pg_arm_envs.kinematics.vectors import Vectors


def pseudoinverse(
    vectors: Vectors, jacobian: Tensor, damping: Tensor, weights: Tensor | None = None
) -> Tensor:
    """J⁺ = W² Jᵀ (J W² Jᵀ + λ² I)⁻¹, (batch, joints, rows). The step for an error e is J⁺ e.

    Six rows are solved by their Schur complement, so that only 3×3 matrices are inverted.

    Args:
        jacobian: J, with three or six rows, (batch, rows, joints).
        damping: λ² I, (3, 3) or (batch, 3, 3).
        weights: The diagonal of W, (batch, joints); a joint with 0 is not moved.
    """
    xp, rows = namespace(jacobian), int(jacobian.shape[1])
    weighted = jacobian if weights is None else jacobian * (weights * weights)[:, None]
    columns = xp.matrix_transpose(weighted)
    if rows == 3:
        return columns @ vectors.inverse(jacobian @ columns + damping)
    (upper, lower), (left, right) = split(jacobian, [3, 3], 1), split(columns, [3, 3], 2)
    first = left @ vectors.inverse(upper @ left + damping)
    free = right - first @ (upper @ right)
    second = free @ vectors.inverse(lower @ free + damping)
    return xp.concat([first - second @ (lower @ first), second], axis=2)


def joint_limit_weights(normalised_position: Tensor, direction: Tensor, zone: float) -> Tensor:
    """1, falling to 0 as a joint that moves in `direction` crosses the last `zone` before a limit.

    Args:
        normalised_position: −1 at the lower limit and 1 at the upper one, (batch, joints).
    """
    return to_unit_range((1 - sign(direction) * normalised_position) * (1 / zone))
