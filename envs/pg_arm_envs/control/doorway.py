"""The door of a goal that lies in a nook: where the arm would end up if it backed out of it.

Getting out of a shelf or a bin is easy, and getting in is its reverse. An imagined arm backs out,
a step a tick, until it has room or the real arm has a clear way to it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import (
    Tensor,
    as_float,
    between,
    float32,
    namespace,
    on_rows,
    to_unit_range,
)
from pg_arm_envs.collision.outline import Outline, way_out
from pg_arm_envs.collision.scenery import Shapes
from pg_arm_envs.kinematics.dls import pseudoinverse
from pg_arm_envs.kinematics.forward import KinematicState
from pg_arm_envs.kinematics.pointing import pointing_axis
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm

STEPS, STRIDE = 10, 0.045  # of the imagined arm, and the reaches that each takes its tool back
LONGEST_STEP, PUSH = 0.2, 0.07  # rad; the second is up the gradient of the room
STEADINESS, DAMPING = 0.2, 0.06  # reaches: what a radian of the tool's turn counts as, and λ
RISE = 2.0  # After every other stall, it rises so many times as much as it backs, for another door.
ROOMY, CLEAR = 0.2, 0.025  # reaches of room at the door, and on the way to it
ON_THE_WAY = (0.25, 0.5, 0.7, 0.83, 0.93)  # closer near the end, as that is where the nook is
# By so many radians the solution may drift before its door is sought again, and is given up.
DRIFTED, NEW_TARGET = 0.15, 0.7
# The arm heads for the line from the goal to the door, this many times as far out as it is beside
# that line; but within so many radians of it, for the goal.
FUNNEL, ON_LINE = 3.0, 0.06
ONWARD = 0.5  # of the way from there to the goal, which the arm need not brake for


class DoorState(NamedTuple):
    """Zeros at first.

    Attributes:
        offset: From the solution to its door, (batch, joints) [joint units].
        shift: From the tool at the one to the tool at the other, (batch, 3) [reaches].
        known: How many steps `offset` stands for, (batch, 1); STEPS once it is final.
        anchor: The solution that it was sought for, (batch, joints) [rad or m].
        probe: The imagined arm's offset, after `steps` (batch, 1). While a scene changes it
            begins again and again, and the door stays until the new one is as far.
        origin: The tool where it began, (batch, 3) [m].
        stalls: Those after which it was sought, (batch, 1).
    """

    offset: Tensor
    shift: Tensor
    known: Tensor
    anchor: Tensor
    probe: Tensor
    steps: Tensor
    origin: Tensor
    stalls: Tensor


class Sought(NamedTuple):
    """Whose door is sought: that of `target`, for an arm at `position`, after so many `stalls`."""

    target: Tensor
    position: Tensor
    shapes: Shapes
    stalls: Tensor


class Route(NamedTuple):
    """In joint units.

    Attributes:
        to_mark: From the arm to the point that it heads for, (batch, joints).
        heading: The same direction, and as long as the arm may go without braking.
        detour: By how much the way through that point is longer than the straight one, (batch, 1).
    """

    to_mark: Tensor
    heading: Tensor
    detour: Tensor


@dataclass(frozen=True)
class Doorway:
    outline: Outline
    pointing: Tensor
    lower: Tensor
    upper: Tensor
    up: Tensor
    damping: Tensor
    fractions: Tensor

    @classmethod
    def of(cls, arm: Arm, outline: Outline) -> "Doorway":
        limits, fractions = arm.limits, np.array(ON_THE_WAY)[:, None]
        constants = (
            limits.lower,
            limits.upper,
            arm.rig.up[:, None],
            DAMPING**2 * np.eye(3),
            fractions,
        )
        return cls(outline, pointing_axis(arm.description), *map(float32, constants))

    @property
    def widths(self) -> DoorState:
        joints = len(self.lower)
        return DoorState(joints, 3, 1, joints, joints, 1, 3, 1)

    def updated(self, state: DoorState, sought: Sought, changed: Tensor) -> DoorState:
        """One more step towards the door, if any is left or the scene has `changed` (batch, 1)."""
        xp, target = namespace(changed), sought.target
        drift = length((target - state.anchor) / self.outline.units)
        is_new = (drift > NEW_TARGET) | (sought.stalls != state.stalls)
        anew = is_new | ((changed | (drift > DRIFTED)) & (state.steps >= STEPS))
        same, going_on = as_float(~is_new), as_float(~anew)
        state = state._replace(
            **{name: getattr(state, name) * same for name in ("offset", "shift", "known")},
            **{name: getattr(state, name) * going_on for name in ("probe", "steps")},
            anchor=xp.where(anew, target, state.anchor),
            stalls=sought.stalls,
        )
        return on_rows(state.steps < STEPS, self._stepped, state, state, sought)

    def route(self, state: DoorState, way: Tensor) -> Route:
        """For an arm that is `way` (batch, joints) from the solution."""
        xp, depth = namespace(way), length(state.offset) + 1e-6
        line = state.offset / depth
        beside = length(way - xp.sum(way * line, axis=1, keepdims=True) * line)
        out = xp.minimum(FUNNEL * xp.clip(beside - ON_LINE, 0.0, None), depth - 1e-6)
        to_mark = way + out * line
        distance = length(to_mark)
        heading = to_mark * (1 + ONWARD * out / (distance + 1e-6))
        return Route(to_mark, heading, distance + out - length(way))

    def shifting(self, kinematic: KinematicState) -> Tensor:
        """The joints' step for each reach that the tool is to shift, with little turn,
        (batch, joints, 3) [joint units]."""
        outline = self.outline
        rows = [kinematic.jacobian / outline.reach, STEADINESS * kinematic.angular_jacobian]
        jacobian = namespace(rows[0]).concat(rows, axis=1) * outline.units
        return pseudoinverse(outline.kinematics.vectors, jacobian, self.damping)[:, :, :3]

    def _stepped(self, state: DoorState, sought: Sought) -> DoorState:
        target, position, shapes, stalls = sought
        xp, outline, units = namespace(target), self.outline, self.outline.units
        at = target + state.probe * units
        kinematic = outline.kinematics.forward(at)
        sensed, tool = outline.sense(kinematic, 1, shapes), kinematic.tool_position[:, :, 0]
        room, outward = xp.min(sensed.gap[:, :, -4:], axis=2), way_out(sensed)[1][:, 0]
        between_them = position[:, None] + self.fractions * (at - position)[:, None]
        on_way = xp.min(outline.least_gap(between_them, shapes), axis=1, keepdims=True)
        is_out = (room > ROOMY) | (on_way > xp.clip(xp.min(sensed.gap, axis=2), None, CLEAR))

        rising = RISE * (stalls - 2 * xp.floor(stalls / 2))[:, :, None]
        backward = rising * self.up - kinematic.tool_rotation @ self.pointing
        back = STRIDE * (self.shifting(kinematic) @ (backward / length(backward)))[:, :, 0]
        # Close to a shape, the step slides along it.
        closeness = to_unit_range(1.5 - xp.min(sensed.gap, axis=2) / (2 * CLEAR))
        inward = xp.clip(-xp.sum(back * outward, axis=1, keepdims=True), 0.0, None)
        step = back + outward * (PUSH + closeness * inward)
        step = step / xp.clip(length(step) * (1 / LONGEST_STEP), 1.0, None)
        moved = (between(at + step * units, self.lower, self.upper) - target) / units

        probe, steps = xp.where(is_out, state.probe, moved), state.steps + 1
        steps = xp.where(is_out, float(STEPS), steps)
        origin = xp.where(state.steps > 0, state.origin, tool)
        found = (probe, (tool - origin) * (1 / outline.reach), steps)
        door = [xp.where(steps >= state.known, *each) for each in zip(found, state, strict=False)]
        return state._replace(
            offset=door[0], shift=door[1], known=door[2], probe=probe, steps=steps, origin=origin
        )
