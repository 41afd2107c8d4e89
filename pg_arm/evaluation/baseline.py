"""The best hand-written actor that we know, in the network's place."""

from typing import Any

import numpy as np

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.signals import Signals
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.control.state import LawState

SEEN = ("way", "way_out", "stalling")
REPULSION, STALLED_REPULSION = 0.5, 1.0  # the best of the gains tried on the UR5e's poses
# Among shapes: 14 settings did about alike in generated scenes; of two, this did best in clutter.
SHAPE_REPULSION, AHEAD_REPULSION, STALLED_RETREAT = 0.2, 0.2, 0.5
RETREAT = (-0.3, 0, 0, -0.2)  # out from the base, round it, up, and the way that the tool points


class HandWritten:
    """Goes along the way that inverse kinematics found, and sideways from what is near, the more
    so as progress stalls. It sees the network's observation, and has the whole law around it."""

    def __init__(self, law: ControlLaw) -> None:
        self._law, self._parts = law, law.observation_parts()
        self.control_hz = round(law.task.control_hz)
        self.state: LawState | None = None

    def action(self, observation: Array) -> Array:
        way, way_out, stalling = (observation[:, self._parts[name]] for name in SEEN)
        aside = (REPULSION + STALLED_REPULSION * stalling) * way_out
        if "ahead" in self._parts:
            aside = self._among_shapes(observation, way_out, stalling)
        along = np.sum(way * aside, axis=1) / (np.sum(way * way, axis=1) + 1e-9)
        return np.asarray(way / 2 + aside - along[:, None] * way)

    def _among_shapes(self, observation: Array, way_out: Array, stalling: Array) -> Array:
        """It also shuns what lies ahead, and while that is in its way, draws the tool back."""
        count, joints = way_out.shape
        ahead = observation[:, self._parts["ahead"]].reshape(count, -1, joints + 5)
        moves = observation[:, self._parts["tool_moves"]].reshape(count, joints, -1)
        blocked = (2 * ahead[:, :, :1].max(axis=1) - 1).clip(0, 1)
        retreat = blocked * (moves @ float32(RETREAT)) * (1 + STALLED_RETREAT * stalling)
        shunned = AHEAD_REPULSION * ahead[:, :, -joints:].mean(axis=1)
        return np.asarray(SHAPE_REPULSION * stalling * way_out + shunned + retreat)

    @property
    def signals(self) -> Signals:
        assert self.state
        return Signals(*(column[:, 0] for column in self.state.signals))

    def reset(self) -> None:
        self.state = None

    def step(self, joint_position: Any, *_: Any, **inputs: Any) -> Array:
        reading = float32(joint_position)
        state = self.state or self._law.initial_state(len(reading))
        self.state = self._law.tick(self.action, reading, inputs, state)
        return np.asarray(self.state.motion.command)
