"""A world that is not stepped while its arms rest, as they do for most of a scored episode."""

from copy import deepcopy

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.sim.bullet.servos import Physics, ServoWorld, StepInput

# In radians or metres. A joint at rest has about WAKING left to go.
AT_REST = 3e-4  # a second
HELD = 3e-3  # from its target, as the solver leaves it; further off, a weak motor is giving way
WAKING = 1e-5  # of a target's change


class SleepingWorld(ServoWorld):
    """It sleeps while every servo holds its joint still, and nothing touches or changes."""

    _resting: StepInput | None = None  # the orders under which it fell asleep

    def tick(self, physics: Physics, orders: StepInput) -> tuple[Array, Array, Array]:
        if self._resting and not _wakes(orders, self._resting):
            return orders.position, orders.velocity, np.zeros(len(orders.position), bool)
        position, velocity, collided = super().tick(physics, orders)
        rests = (
            np.abs(velocity).max() < AT_REST
            and np.abs(orders.targets - position[:, None]).max() < HELD
            and not collided.any()
        )
        self._resting = deepcopy(orders) if rests else None
        return position, velocity, collided


def _wakes(orders: StepInput, resting: StepInput) -> bool:
    return bool(
        orders.placed.any()
        or np.abs(orders.targets - resting.targets[:, -1:]).max() > WAKING
        or not np.array_equal(orders.shapes, resting.shapes)
        or not np.array_equal(orders.carried, resting.carried)
    )
