"""Other people's observation and action spaces, as the methods see them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Env, Space
from gymnasium.spaces import Box, Discrete

from pg_arm.vec_env.protocol import Spaces
from pg_arm_deploy.base.arrays import Tensor, float32, namespace
from pg_arm_deploy.base.errors import PgArmError

MAX_SIZE = 10_000


@dataclass(frozen=True)
class SpaceAdapter:
    """Flattens observations and scales actions, both in training and in the exported file.

    Attributes:
        states: The values of a Discrete observation, which is made one-hot; else None.
        low: The lowest action: flat for a Box, and a single integer for a Discrete.
        high: The highest action of a Box, flat; else None.
    """

    observation_shape: tuple[int, ...]
    action_shape: tuple[int, ...]
    states: Tensor | None
    low: Tensor
    high: Tensor | None
    spaces: Spaces

    @classmethod
    def of(cls, env: Env[Any, Any]) -> "SpaceAdapter":
        seen, done = env.observation_space, env.action_space
        sizes = _size("observation", seen), _size("action", done)
        states = float32(seen.start + np.arange(seen.n)) if isinstance(seen, Discrete) else None
        if isinstance(done, Discrete):
            return cls(
                seen.shape or (), (), states, np.array(done.start), None, Spaces(*sizes, True)
            )
        assert isinstance(done, Box)
        if not done.is_bounded() or not np.issubdtype(done.dtype, np.floating):
            raise PgArmError(f"The action space {done} needs finite bounds and a float type.")
        low, high = float32(done.low).ravel(), float32(done.high).ravel()
        return cls(seen.shape or (), done.shape, states, low, high, Spaces(*sizes, False))

    def flat_observation(self, observation: Tensor) -> Tensor:
        """(batch, *observation_shape) in float32, to (batch, observations)."""
        xp = namespace(observation)
        if self.states is None:
            return xp.reshape(observation, (-1, self.spaces.observations))
        return xp.astype(observation[:, None] == self.states, xp.float32)

    def env_action(self, action: Tensor) -> Tensor:
        """A batch of the methods' actions as the environment takes them, within its bounds."""
        if self.high is None:
            return action + self.low
        xp = namespace(action)
        scaled = self.low + (action + 1) * ((self.high - self.low) / 2)
        clipped = xp.minimum(xp.maximum(scaled, self.low), self.high)
        return xp.reshape(clipped, (-1, *self.action_shape))


def _size(role: str, space: Space[Any]) -> int:
    if not isinstance(space, Box | Discrete):
        raise PgArmError(
            f"The {role} space is a {type(space).__name__}; only Box and Discrete are supported."
        )
    size = int(space.n) if isinstance(space, Discrete) else math.prod(space.shape)
    if size > MAX_SIZE:
        raise PgArmError(
            f"The {role} space {space} has {size:,} entries; the limit is {MAX_SIZE:,}."
        )
    return size
