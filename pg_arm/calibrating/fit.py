"""Least squares for FK(q + zeros) + R · tool shift = point, over the poses q.

The parameters lie side by side: the joints' zeros, the tool shift, and the fixed point.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm.calibrating.touches import Touches
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.model.arm import Arm, joint_units

# A parameter counts as determined if its standard error is below these. A zero that is known less
# well than a degree is no better than the one that the arm came with.
ZERO_ERROR, TOOL_ERROR = math.radians(1), 0.02  # rad, reaches
MIN_SCATTER = 1e-4  # m; no touch is better, however well a few happen to agree
PRIOR = 30  # of those errors: a pull towards zero, which only decides what the poses leave open
ITERATIONS = 8  # of Gauss-Newton; an error of degrees is all but linear
MAX_FOLDS = 20


class Fit(NamedTuple):
    """`values` are 0 where not `free`. `errors` are their standard errors, and `scatter` is the
    standard deviation of one coordinate of a touch [m]."""

    values: Array
    free: Array
    errors: Array
    scatter: float


@dataclass(frozen=True)
class Fitter:
    """`scales` has the largest standard error of use for each parameter."""

    kinematics: Kinematics
    scales: Array

    @classmethod
    def of(cls, arm: Arm) -> "Fitter":
        zeros = ZERO_ERROR * joint_units(arm.description, arm.reach)
        scales = np.concatenate([zeros, np.repeat([TOOL_ERROR, 1], 3) * arm.reach])
        return cls(Kinematics.of(arm.description), scales)

    @property
    def point_only(self) -> Array:
        """As `free`, this fits the fixed point to the arm as it is."""
        return np.arange(len(self.scales)) >= len(self.scales) - 3

    def determined(self, touches: Touches) -> Fit:
        """The fit of what the poses determine. Where a zero and the tool shift have the same
        effect, as the last joint's has, the zero is the one that is left out."""
        fit = self.fitted(touches, np.ones(len(self.scales), bool))
        jacobian, free = self._misses(touches, fit.values)[1], fit.free.copy()
        while True:
            errors = self._errors(jacobian, free, fit.scatter)
            doubts = np.where(free & ~self.point_only, errors / self.scales, 0)
            if doubts.max() <= 1:
                return self.fitted(touches, free)
            free[doubts[:-6].argmax() if doubts[:-6].max() > 1 else doubts.argmax()] = False

    def fitted(self, touches: Touches, free: Array) -> Fit:
        values = np.zeros(len(free))
        for _ in range(ITERATIONS):
            misses, jacobian = self._misses(touches, values)
            pull = self._pull(MIN_SCATTER)[free]
            normal = jacobian[:, free].T @ jacobian[:, free] + np.diag(pull)
            gradient = jacobian[:, free].T @ misses.ravel() + pull * values[free]
            values[free] -= np.linalg.solve(normal, gradient)
        misses, jacobian = self._misses(touches, values)
        spare = max(misses.size - np.linalg.matrix_rank(jacobian[:, free], tol=1e-5), 1)
        scatter = max(math.sqrt(np.sum(misses**2) / spare), MIN_SCATTER)
        return Fit(values, free, self._errors(jacobian, free, scatter), scatter)

    def held_out(self, touches: Touches, free: Array) -> Array:
        """Each pose's error [m] by a fit that has seen neither it nor a repeat of it."""
        poses = np.unique(touches.readings.round(3), axis=0, return_inverse=True)[1]
        folds, errors = poses % MAX_FOLDS, np.zeros(len(poses))
        for fold in np.unique(folds):
            values = self.fitted(touches.rows(folds != fold), free).values
            misses = self._misses(touches.rows(folds == fold), values)[0]
            errors[folds == fold] = np.linalg.norm(misses, axis=1)
        return errors

    def _misses(self, touches: Touches, values: Array) -> tuple[Array, Array]:
        """From each point to the tool (poses, 3), and the Jacobian (3·poses, parameters)."""
        zeros, shift, fixed_point = values[:-6], values[-6:-3], values[-3:]
        state = self.kinematics.forward(touches.readings + zeros)
        lever, is_fixed = state.tool_rotation @ shift, np.isnan(touches.points[:, :1])
        points = np.where(is_fixed, fixed_point, touches.points)
        by_zeros = state.jacobian + np.cross(state.angular_jacobian, lever[:, :, None], axis=1)
        jacobian = np.dstack([by_zeros, state.tool_rotation, -np.eye(3) * is_fixed[:, :, None]])
        return state.tool_position[:, :, 0] + lever - points, jacobian.reshape(-1, len(values))

    def _errors(self, jacobian: Array, free: Array, scatter: float) -> Array:
        normal = jacobian[:, free].T @ jacobian[:, free] + np.diag(self._pull(scatter)[free])
        errors = np.zeros(len(free))
        errors[free] = scatter * np.sqrt(np.linalg.inv(normal).diagonal())
        return errors

    def _pull(self, scatter: float) -> Array:
        return (scatter / (PRIOR * self.scales)) ** 2
