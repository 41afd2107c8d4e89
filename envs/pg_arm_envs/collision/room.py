"""How much room the guard sees at given configurations, for those who draw episodes."""

from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.shape_rows import WIDTH
from pg_arm_envs.collision.scenery import ShapeReader
from pg_arm_envs.collision.shape_pairs import ShapePairs, tool_frame
from pg_arm_envs.model.arm import Arm

SETTLING_ROOM = 0.004  # m beyond the guard's margin, which a start or a goal should have
CHUNK = 128  # configurations, which keeps the work in the cache


@dataclass(frozen=True)
class Room:
    """`positions` are (batch, joints), `shapes` (batch, count, 11) and `carried` (batch, 11)."""

    pairs: ShapePairs
    reader: ShapeReader

    @classmethod
    def of(cls, arm: Arm, rounded: bool = False) -> "Room":
        return cls(ShapePairs.of(arm, rounded)[0], ShapeReader.of(arm))

    def to_shapes(self, positions: Array, shapes: Array, carried: Array) -> Array:
        """From the arm and its part to each shape, beyond the margin, (batch, count) [m]."""
        found = [np.zeros((0, shapes.shape[1]))]
        for begin in range(0, len(positions), CHUNK):
            at, *given = (float32(x[begin : begin + CHUNK]) for x in (positions, shapes, carried))
            state, read = self.pairs.kinematics.forward(at), self.reader.read(*given)
            gap = self.pairs.planes(state.frames, tool_frame(state), read)[0].gap
            found.append(gap[:, : shapes.shape[1]].min(axis=2))
        return np.vstack(found)

    def to_carried(self, positions: Array, carried: Array) -> Array:
        """From the carried part to the arm and to the cell's obstacles, (batch,) [m]."""
        nothing = np.zeros((len(positions), 1, WIDTH), np.float32)
        state = self.pairs.kinematics.forward(float32(positions))
        contacts, _ = self.pairs.measure(state, self.reader.read(nothing, float32(carried)), None)
        return np.asarray(contacts.gap.min(axis=1))
