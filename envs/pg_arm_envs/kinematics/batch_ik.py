"""Inverse kinematics for many goals at once, run to the end. It is no part of the exported file."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_envs.kinematics.dls import pseudoinverse
from pg_arm_envs.kinematics.forward import Kinematics, KinematicState

ITERATIONS = 40  # Nearly every seed that converges at all has done so by then.
DAMPING = 0.02  # reaches; it bounds the step at a singularity
LONGEST_STEP = 0.7  # joint units; the Jacobian says little about a longer one
SOLVED = 1e-4  # reaches, about a tenth of the tolerance; one more step then polishes the solution

Residual = Callable[[KinematicState, dict[str, Array]], tuple[Array, Array]]


@dataclass(frozen=True)
class BatchIk:
    """Damped least squares, q ← clip(q + J⁺ e), blind to collisions.

    Attributes:
        residual: Gives J in reaches a joint unit, and e in reaches, as `Task.residual` does.
        units: The size of each joint's unit [rad or m]; the limits are in radians or metres.
    """

    kinematics: Kinematics
    residual: Residual
    units: Array
    lower: Array
    upper: Array

    def solve(self, seeds: Array, goal: dict[str, Array]) -> tuple[Array, Array]:
        """Where `seeds` (batch, joints) end, each with its own row of `goal`, and which meet it."""
        positions, unsolved = np.array(seeds, float), np.arange(len(seeds))
        damping = float32(DAMPING**2 * np.eye(3))
        for _ in range(ITERATIONS):
            position = positions[unsolved]
            wanted = {name: float32(column[unsolved]) for name, column in goal.items()}
            jacobian, error = self.residual(self.kinematics.forward(float32(position)), wanted)
            # A joint that the error presses against its limit leaves the work to the others.
            pull = np.sum(jacobian * error, axis=1)
            free = float32(np.where(pull > 0, position < self.upper, position > self.lower))
            inverse = pseudoinverse(self.kinematics.vectors, jacobian, damping, free)
            step = (inverse @ error)[:, :, 0]
            step /= np.maximum(np.linalg.norm(step, axis=1, keepdims=True) / LONGEST_STEP, 1)
            positions[unsolved] = np.clip(position + step * self.units, self.lower, self.upper)
            if not len(unsolved := unsolved[~(np.linalg.norm(error[:, :, 0], axis=1) < SOLVED)]):
                break
        return positions, ~np.isin(np.arange(len(seeds)), unsolved)
