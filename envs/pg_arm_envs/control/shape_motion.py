"""How the shapes move. They carry no identity, so each is matched to its like of the last tick."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from pg_arm_deploy.base.arrays import Tensor, as_float, float32, namespace, on_rows
from pg_arm_deploy.shape_rows import CENTRE, WIDTH
from pg_arm_envs.collision.shape_pairs import picking_least

# What a difference in each column counts as [m]. A shape may turn, and must keep its kind.
COLUMN_WEIGHTS = (10, 1, 1, 1, 0.01, 0.01, 0.01, 0.01, 1, 1, 1)
MAX_JUMP = 0.15  # m; a shape that is further from every old one is a new one
SMOOTHING_SECONDS = 0.2  # over which a camera's noise and its slower rate even out
MIN_SPEED = 0.025  # m/s; what is slower counts as still


class MotionState(NamedTuple):
    """Zeros at first.

    Attributes:
        shapes: The last tick's rows, (batch, count · 11).
        velocity: Of each, (batch, count · 3) [m/s].
        changed: 1 if any row is unlike all of the tick before, (batch, 1).
        rearranged: 1 if a shape came, went, jumped or came to rest, (batch, 1).
        moving: 1 if any moves, (batch, 1).
    """

    shapes: Tensor
    velocity: Tensor
    changed: Tensor
    rearranged: Tensor
    moving: Tensor


@dataclass(frozen=True)
class ShapeTracker:
    count: int
    control_hz: float
    weights: Tensor

    @classmethod
    def of(cls, count: int, control_hz: float) -> "ShapeTracker":
        return cls(count, control_hz, float32(COLUMN_WEIGHTS)[:, None, None])

    @property
    def widths(self) -> MotionState:
        return MotionState(self.count * WIDTH, self.count * 3, 1, 1, 1)

    def updated(self, state: MotionState, shapes: Tensor) -> MotionState:
        """`shapes` are (batch, count, 11)."""
        xp = namespace(shapes)
        flat = xp.reshape(shapes * as_float(shapes[:, :, :1] != 0), (-1, self.count * WIDTH))
        change = xp.max(xp.abs(flat - state.shapes), axis=1, keepdims=True)
        still = MotionState(flat, 0 * state.velocity, *(0 * each for each in state[2:]))
        return on_rows(change + state.moving > 0, self._matched, still, state, flat)

    def velocity(self, state: MotionState) -> Tensor:
        return namespace(state.velocity).reshape(state.velocity, (-1, self.count, 3))

    def _matched(self, state: MotionState, flat: Tensor) -> MotionState:
        xp = namespace(flat)
        new, old = (xp.reshape(each, (-1, self.count, WIDTH)) for each in (flat, state.shapes))
        columns = xp.matrix_transpose(new)[..., None] - xp.matrix_transpose(old)[:, :, None]
        unlike = xp.sum(xp.abs(columns) * self.weights, axis=1)
        picks, nearest = picking_least(unlike, axis=2), xp.min(unlike, axis=2)
        last = picks @ self.velocity(state)
        measured = (new[:, :, CENTRE] - picks @ old[:, :, CENTRE]) * self.control_hz
        kept = math.exp(-1 / (SMOOTHING_SECONDS * self.control_hz))
        velocity = (measured + kept * (last - measured)) * as_float(nearest < MAX_JUMP)[..., None]

        speed = xp.max(xp.linalg.vector_norm(velocity, axis=2), axis=1, keepdims=True)
        unmatched = xp.max(xp.maximum(nearest, xp.min(unlike, axis=1)), axis=1, keepdims=True)
        moving = as_float(speed > MIN_SPEED)
        rearranged = as_float((unmatched > MAX_JUMP) | (moving < state.moving))
        velocity = xp.reshape(velocity, (-1, 3 * self.count))
        return MotionState(flat, velocity, as_float(unmatched > 0), rearranged, moving)
