"""What an action from −1 to 1 asks of the joints, in each action mode."""

from dataclasses import dataclass

from pg_arm_deploy.base.arrays import Tensor, between, namespace, to_unit_range
from pg_arm_deploy.limiter import TINY, Limiter, Motion
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.settings import ActionMode

# A full scaled action covers the distance left this many times a second, but at most this share
# of it in a tick.
SCALED_RATE, MAX_SCALED_SHARE = 10.0, 0.7
# In guided mode, an action of two thirds along the way asks for all of it, and a small one across
# it for nothing. So a network need not be exact to make an exact move.
ALONG_GAIN, DETOUR_DEAD_ZONE = 1.5, 0.8
FREED = 0.9  # of that dead zone is lifted where shapes are in the way
DETOUR_RANGE = 0.4  # rad from the target, within which detours fade
BRAKING_SHARE = 0.92  # of the acceleration limit; the rest makes up for a target that shifts


@dataclass(frozen=True)
class ActionMap:
    mode: ActionMode
    limiter: Limiter
    units: Tensor
    control_hz: float

    def full_step(self, joint_distance: Tensor) -> Tensor:
        """What a scaled action of 1 asks for. It shrinks with the distance left, (batch, 1), which
        makes the goal an equilibrium of any policy."""
        share = min(SCALED_RATE / self.control_hz, MAX_SCALED_SHARE)
        scaled = joint_distance * (self.units * share)
        return namespace(scaled).minimum(scaled, self.limiter.max_step)

    def wanted_step(
        self,
        action: Tensor,
        way: Tensor,
        full_step: Tensor,
        feedforward: Tensor,
        freedom: Tensor,
        motion: Motion,
    ) -> Tensor:
        """All are (batch, joints). `way` leads to the solution of the inverse kinematics."""
        limiter, action = self.limiter, namespace(action).clip(action, -1.0, 1.0)
        if self.mode == "absolute":
            wanted = (limiter.lower + limiter.upper + action * (limiter.upper - limiter.lower)) / 2
            return between(wanted - motion.setpoint, -limiter.max_step, limiter.max_step)
        if self.mode == "step":
            return action * limiter.max_step
        if self.mode == "scaled":
            return action * full_step + feedforward
        return self.towards(self._subgoal(action, way, freedom)) + feedforward

    def towards(self, displacement: Tensor) -> Tensor:
        """The step of the quickest straight move in joint space that ends at rest there."""
        return self.limiter.approach(displacement, BRAKING_SHARE)

    def _subgoal(self, action: Tensor, way: Tensor, freedom: Tensor) -> Tensor:
        """g w + |w| d, where g is the action's share along the way w, and d the rest of it."""
        xp = namespace(action)
        distance = xp.max(xp.abs(way), axis=1, keepdims=True)
        heading = way / (distance + TINY)
        along = xp.sum(action * heading, axis=1, keepdims=True) / (length(heading) ** 2 + TINY)
        detour = action - along * heading
        dead_zone = DETOUR_DEAD_ZONE * (1 - FREED * freedom)
        detour = detour * to_unit_range(1 - dead_zone / (length(detour) + TINY))
        size = 2 * distance * to_unit_range(distance * (1 / DETOUR_RANGE))
        return (way * xp.clip(ALONG_GAIN * along, -1.0, 1.0) + detour * size) * self.units
