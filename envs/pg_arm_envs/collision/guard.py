"""The collision guard: a step is taken only if the arm can still brake to rest clear of everything.

A step that fails this is replaced by braking, along the path that the last good step was cleared
for. So the promise holds for any network.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pg_arm_deploy.base.arrays import Tensor, as_float, namespace, sign
from pg_arm_deploy.limiter import Limiter
from pg_arm_envs.collision.clearance import ClearanceModel, Clearances
from pg_arm_envs.kinematics.forward import KinematicState
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.model.arm import Arm

APPROACH_RATE, MAX_APPROACH = 5.0, 0.4  # the share of a gap that may close in a second, and a tick
STANDOFF = 0.001  # m outside the margin at which steering holds the arm
# While it moves, it keeps further off by so much of its motion, as a real arm is less exact then.
BERTH_SECONDS, MAX_BERTH = 0.02, 0.02  # s, rad
ESCAPE_STEP = 0.002  # m a tick
PATIENCE = 8  # ticks of searching, after which a negative gap is taken to be real
MIN_TRUST, CAUTION_RATE = 0.03, 0.35
# How far a corner strays from the straight lines between the path's samples, as a share of its
# travel: because joints stop at different times, and for each radian that they turn.
STRAY, STRAY_PER_RADIAN = 0.04, 1 / 24
STRAY_IN_MARGIN = 0.0005  # m
HALF_WAY = 0.29  # of the time to stop


class GuardState(NamedTuple):
    """What the guard carries from tick to tick; zeros at first.

    Attributes:
        search: `SeparatingPlane.search`, (batch, SEARCH_ROWS · pairs).
        waited: For how many ticks some gap has been negative, (batch, 1).
        caution: Rises towards 1 with each veto, and shortens the steps tried, (batch, 1).
        vetoed: 1 if the last step was replaced by braking, (batch, 1).
    """

    search: Tensor
    waited: Tensor
    caution: Tensor
    vetoed: Tensor


@dataclass(frozen=True)
class Guard:
    model: ClearanceModel
    limiter: Limiter
    control_hz: float

    @classmethod
    def of(cls, arm: Arm, control_hz: float, obstacles: int = 0) -> "Guard":
        return cls(
            ClearanceModel.of(arm, obstacles), Limiter.of(arm.limits, control_hz), control_hz
        )

    @property
    def watch_widths(self) -> list[int]:
        return [self.model.search_size, 1, 1, 1]

    def sense(
        self, posture: KinematicState, obstacles: Tensor, watch: GuardState
    ) -> tuple[Clearances, GuardState]:
        near, search = self.model.measure(posture, obstacles, watch.search)
        inside = namespace(search).min(near.distance, axis=1, keepdims=True) < 0
        return near, watch._replace(search=search, waited=(watch.waited + 1) * as_float(inside))

    def steer(self, wanted: Tensor, near: Clearances, watch: GuardState) -> Tensor:
        """`wanted` (batch, joints), bent to slide along what is near, so that a veto is rare.

        Inside the margin, the way out takes the place of nearly all of it.
        """
        xp = namespace(wanted)
        trust = xp.where(watch.waited > 0, MIN_TRUST, 1 - watch.caution)
        step = (wanted * trust)[:, :, None]
        steepness = xp.sum(near.jacobian * near.jacobian, axis=2, keepdims=True) + 1e-4
        berth = xp.clip(length(step) * (BERTH_SECONDS * self.control_hz), None, MAX_BERTH)
        room = near.distance[:, :, None] - (STANDOFF + berth * xp.sqrt(steepness))
        approach = min(APPROACH_RATE / self.control_hz, MAX_APPROACH)
        closing = xp.clip(room * approach, -ESCAPE_STEP, None)
        pushes = xp.matrix_transpose(near.jacobian / steepness)
        for _ in range(2):
            excess = xp.clip(-closing - near.jacobian @ step, 0.0, None)
            share = excess / (xp.sum(excess, axis=1, keepdims=True) + 1e-9)
            step = step + pushes @ (excess * share)
        return step[:, :, 0]

    def clears(self, position: Tensor, step: Tensor, near: Clearances, watch: GuardState) -> Tensor:
        """Whether `step` from `position`, and braking after it, cross no plane, (batch, 1).

        An arm that is inside a margin may go no deeper.
        """
        xp = namespace(step)
        ticks = xp.floor(xp.abs(step) / self.limiter.max_change)
        early = xp.minimum(ticks, xp.floor(HALF_WAY * xp.max(ticks, axis=1, keepdims=True)))
        ticks = xp.stack([early, ticks])
        travel = (ticks + 1) * (step - sign(step) * ticks * (self.limiter.max_change / 2))
        distance = xp.abs(travel[1])
        stray = (distance @ self.model.levers) * (
            distance @ (self.model.turns * STRAY_PER_RADIAN) + STRAY
        )
        least = self.model.least_over(position + travel, near)
        least = least - xp.clip(stray - STRAY_IN_MARGIN, 0.0, None)
        floor = xp.clip(near.distance, None, 0.0)
        floor = xp.where(watch.waited > PATIENCE, floor, xp.clip(floor, -STANDOFF, None))
        # Counted, not reduced by min, so that a NaN is a veto.
        return xp.sum(as_float(least >= floor), axis=1, keepdims=True) > len(self.model.moves) - 0.5

    def after(self, watch: GuardState, cleared: Tensor) -> GuardState:
        vetoed = 1 - as_float(cleared)
        wanted = (1 - MIN_TRUST) * vetoed * as_float(watch.waited < 1)
        caution = watch.caution + CAUTION_RATE * (wanted - watch.caution)
        return watch._replace(caution=caution, vetoed=vetoed)
