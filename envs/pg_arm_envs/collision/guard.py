"""The collision guard: a step is taken only if the arm can still brake to rest clear of everything.

A step that fails this is replaced by braking, along the path that the last good step was cleared
for. So the promise holds for any network. Ahead of that check, a velocity damper slows the arm's
approach to whatever is near, so that the check seldom fails.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Tensor, as_float, between, float32, namespace
from pg_arm_deploy.limiter import Limiter
from pg_arm_envs.collision.clearance import ClearanceModel, Clearances
from pg_arm_envs.collision.scenery import Scenery
from pg_arm_envs.collision.solids import FAR
from pg_arm_envs.collision.sweep import Sweep
from pg_arm_envs.kinematics.forward import KinematicState
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm, joint_units

MAX_DAMPER_GAIN = 0.4  # the share of a distance that may close in a tick
PASSES, SHAPE_PASSES = 2, 6  # of the damper; among shapes, several gaps often bind at once
STANDOFF = 0.001  # m outside the margin at which the damper holds the arm
MAX_UNSEEN_SAG = 0.025  # rad that a moving joint may be off, while its lag hides that
SPEED_MARGIN_SECONDS = 0.017  # of its motion, up to MAX_UNSEEN_SAG, by which the arm keeps off
# A soft servo overshoots a sudden stop, by up to this share of the braking distance, and so far.
OVERSHOOT, MAX_OVERSHOOT = 1.0, 0.05  # rad
ESCAPE_SPEED = 0.06  # m/s, out of a margin
SEARCH_TICKS = 8  # of GJK, after which a negative distance is taken to be real
MIN_STEP_SCALE, CAUTION_RATE = 0.03, 0.35
ARRIVING_SPEED = 1.0  # rad/s, below which the cautious room fades, as a tight goal has none
ALLOWANCE = 0.0005  # m of the margin that bounds on small errors may use up


class Leeway(NamedTuple):
    """How the guard treats a kind of pair.

    Attributes:
        rate: The share of a distance that the damper lets close in a second.
        unseen_share: Of the unseen sag, what the braking check keeps clear. The damper keeps all.
        cautious_room: How much further off the damper holds the arm after vetoes [m].
    """

    rate: float
    unseen_share: float
    cautious_room: float


# Most moves lead closely past a scene's shapes, and their planes are rougher. With no room between
# the damper and the braking check, that would veto every slide.
OF_HULLS, OF_SHAPES = Leeway(5.0, 1.0, 0.0), Leeway(8.0, 0.5, 0.02)


class GuardState(NamedTuple):
    """Zeros at first, each (batch, 1) but `planes`.

    Attributes:
        planes: The GJK search, from which the next tick's iteration begins.
        waited: For how many ticks some distance has been negative.
        caution: Rises towards 1 with each veto, and shortens the steps tried.
        vetoed: 1 if the last step was replaced by braking.
    """

    planes: Tensor
    waited: Tensor
    caution: Tensor
    vetoed: Tensor


class Margins(NamedTuple):
    """What the true distances may lack of the estimate's, each (batch, pairs) [m].

    Attributes:
        command: That of the command itself, which counts no sag, so frozen readings cannot hide it.
        unseen: That of sag which the readings cannot yet have shown.
    """

    command: Tensor
    unseen: Tensor


class Surroundings(NamedTuple):
    """All that the guard knows at one tick."""

    near: Clearances
    margins: Margins
    state: GuardState


def damped(
    wanted: Tensor, slopes: Tensor, allowed: Tensor, passes: int, flattest: float = 1e-4
) -> Tensor:
    """A step near `wanted` (batch, joints), by which gaps with these `slopes` (batch, gaps, joints)
    close no more than is `allowed` (batch, gaps, 1). Each pass mends most where most is amiss."""
    xp, step = namespace(wanted), wanted[:, :, None]
    steepness = xp.sum(slopes * slopes, axis=2, keepdims=True) + flattest
    for _ in range(passes):
        excess = xp.clip(-allowed - slopes @ step, 0.0, None)
        share = excess / (xp.sum(excess, axis=1, keepdims=True) + 1e-9)
        step = step + xp.matrix_transpose(slopes) @ (excess * share / steepness)
    return step[:, :, 0]


@dataclass(frozen=True)
class Guard:
    """`gains`, `unseen_shares` and `cautious_rooms` hold each pair's `Leeway`."""

    model: ClearanceModel
    sweep: Sweep
    limiter: Limiter
    units: Tensor
    gains: Tensor
    unseen_shares: Tensor
    cautious_rooms: Tensor
    control_hz: float

    @classmethod
    def of(cls, arm: Arm, limiter: Limiter, control_hz: float, model: ClearanceModel) -> "Guard":
        units = float32(joint_units(arm.description, arm.reach))
        kinds = [OF_HULLS if n < model.hull_pairs else OF_SHAPES for n in range(len(model.moves))]
        rates, shares, rooms = map(float32, zip(*kinds, strict=True))
        gains = np.minimum(rates / control_hz, MAX_DAMPER_GAIN)
        return cls(model, Sweep.of(arm, model), limiter, units, gains, shares, rooms, control_hz)

    @property
    def widths(self) -> GuardState:
        return GuardState(self.model.search_size, 1, 1, 1)

    def measure(
        self, kinematic: KinematicState, scenery: Scenery, step: Tensor, state: GuardState
    ) -> tuple[Clearances, GuardState]:
        near, planes = self.model.measure(
            kinematic, scenery, state.planes, step * (self.control_hz / OF_HULLS.rate)
        )
        inside = namespace(planes).min(near.distance, axis=1, keepdims=True) < 0
        return near, state._replace(planes=planes, waited=(state.waited + 1) * as_float(inside))

    def margins(self, near: Clearances, offset: Tensor, surprise: Tensor, lag: Tensor) -> Margins:
        """A joint's true offset lies within `surprise` ± `lag` of its estimate `offset`.

        Each is (batch, joints) [rad or m]; `surprise` is the reading less what was expected of it.
        """
        xp, model, most = namespace(offset), self.model, MAX_UNSEEN_SAG * self.units
        low, high = between(surprise - lag, -most, most), between(surprise + lag, -most, most)
        along = near.jacobian @ xp.stack([offset, low + high], axis=2)
        spread = xp.sqrt((near.jacobian * near.jacobian) @ ((high - low) ** 2)[:, :, None])
        size = xp.abs(offset)
        curvature = (size @ model.levers) * (size @ model.turns)
        command = xp.clip(along[:, :, 0] + 0.5 * curvature, 0.0, None)
        return Margins(command, xp.clip(0.5 * (spread[:, :, 0] - along[:, :, 1]), 0.0, None))

    def _closing_allowed(self, wanted: Tensor, around: Surroundings) -> Tensor:
        """The velocity damper: −Δd ≤ ξ (d − d_min), (batch, pairs, 1) [m].

        d_min grows with the speed that is `wanted`. Unseen sag halts an approach, but pushes
        nothing away, as that motion would hide the sag for longer.
        """
        xp, (near, margins, state) = namespace(wanted), around
        speed = length(wanted / self.units) * self.control_hz
        caution = state.caution * xp.clip(speed * (1 / ARRIVING_SPEED), None, 1.0) ** 2
        lead = speed * self._step_scale(state) * SPEED_MARGIN_SECONDS
        slope = xp.linalg.vector_norm(near.jacobian * self.units, axis=2)
        room = near.distance - margins.command - STANDOFF - caution * self.cautious_rooms
        moving = room - slope * xp.clip(lead, None, MAX_UNSEEN_SAG)
        room = xp.minimum(moving, xp.clip(room - margins.unseen, 0.0, None))
        return xp.clip(room * self.gains, -ESCAPE_SPEED / self.control_hz, None)[:, :, None]

    def _step_scale(self, state: GuardState) -> Tensor:
        """Shorter steps after a veto; and inside a margin, the way out takes their place."""
        return namespace(state.waited).where(state.waited > 0, MIN_STEP_SCALE, 1 - state.caution)

    def projected(self, wanted: Tensor, around: Surroundings) -> Tensor:
        """`wanted` (batch, joints), bent to slide along whatever it would approach too fast."""
        allowed, scale = self._closing_allowed(wanted, around), self._step_scale(around.state)
        passes = SHAPE_PASSES if self.model.shapes else PASSES
        return damped(wanted * scale, around.near.jacobian, allowed, passes)

    def slowed(self, wanted: Tensor, around: Surroundings) -> Tensor:
        """`wanted`, shortened as a whole until it approaches nothing too fast."""
        xp, near, wanted = namespace(wanted), around.near, wanted * self._step_scale(around.state)
        # What a straight move passes at a steady distance is no reason to keep further off.
        allowed = xp.clip(self._closing_allowed(0 * wanted, around), 0.0, None) + 1e-6
        closing = xp.maximum(-(near.jacobian @ wanted[:, :, None]), allowed)
        return wanted * xp.min(allowed / closing, axis=1)

    def can_brake(
        self, setpoint: Tensor, offset: Tensor, step: Tensor, around: Surroundings
    ) -> Tensor:
        """Whether `step`, and braking after it, cross no separating plane, (batch, 1).

        That must hold for the estimate, `setpoint` + `offset`, for the command, and for an arm that
        sags or overshoots. An arm that is inside these margins may go no deeper.
        """
        xp, model, share = namespace(step), self.model, self.limiter.share_within(step)
        (near, margins, state), later_steps = around, xp.floor(1 / share)
        unhindered = step * ((later_steps + 1) * (1 - later_steps * share / 2))
        travel = self.limiter.within_range(setpoint + unhindered) - setpoint
        # A joint that its limit stops early takes the arm off the straight line; and on the way,
        # the offset comes to act in another direction.
        distance = xp.abs(travel)
        early = xp.minimum(xp.abs(unhindered - travel), distance) @ model.levers
        turning = (xp.abs(offset) @ model.levers) * (distance @ model.turns)
        beyond = xp.clip(MAX_OVERSHOOT / (length(travel / self.units) + 1e-9), None, OVERSHOOT)
        searching = (state.waited > 0) & (state.waited <= SEARCH_TICKS)
        least = xp.where(searching, -STANDOFF, 0 * state.waited - FAR)
        way = (setpoint + offset, travel * (1 + beyond))
        spare = self.sweep.spare_room(
            *way, near, margins.command + self.unseen_shares * margins.unseen, least
        )
        spare = spare - xp.clip(early + turning - ALLOWANCE, 0.0, None)
        # Counted, not reduced by min, so that a NaN is a veto.
        cleared = xp.sum(as_float(spare >= 0), axis=1, keepdims=True)
        return cleared > len(model.moves) - 0.5

    def after(self, state: GuardState, cleared: Tensor) -> GuardState:
        vetoed = 1 - as_float(cleared)
        wanted = (1 - MIN_STEP_SCALE) * vetoed * as_float(state.waited < 1)
        caution = state.caution + CAUTION_RATE * (wanted - state.caution)
        return state._replace(caution=caution, vetoed=vetoed)
