"""Damped least squares."""

from collections.abc import Sequence

from pg_arm_deploy.base.arrays import Tensor, namespace
from pg_arm_envs.kinematics.vectors import Vectors


def least_squares_step(
    vectors: Vectors, blocks: Sequence[tuple[Tensor, Tensor]], damping: Tensor
) -> Tensor:
    """Jᵀ (J Jᵀ + λ² I)⁻¹ e, (batch, joints), where `damping` is λ² I, (3, 3).

    J and e come in one or two `blocks` of three rows, (batch, 3, joints) and (batch, 3, 1).
    The second is solved in what the first leaves free, so only 3×3 matrices are inverted.
    """
    (jacobian, error), *more = blocks
    transposed = namespace(jacobian).matrix_transpose
    gain = transposed(jacobian) @ vectors.inverse(jacobian @ transposed(jacobian) + damping)
    step = gain @ error
    for second, second_error in more:
        free = transposed(second) - gain @ (jacobian @ transposed(second))
        step = step + free @ (
            vectors.inverse(second @ free + damping) @ (second_error - second @ step)
        )
    return step[:, :, 0]
