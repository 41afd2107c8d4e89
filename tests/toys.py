"""Environments small enough to solve by hand."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete


class Mirror(gymnasium.Env):
    """Five steps, each paid for matching the observation. The best return is 0."""

    def __init__(self, discrete=False, nan_after=None):
        self.discrete, self.nan_after, self.total = discrete, nan_after, 0
        self.observation_space = Box(-1, 1, (1,))
        self.action_space = Discrete(2, start=3) if discrete else Box(8, 12, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self._observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.time, self.total = self.time + 1, self.total + 1
        if self.discrete:
            reward = -float((action == 4) != (self.sign > 0))
        else:
            reward = -abs(action[0] - 10 - self.sign)
        if self.nan_after is not None and self.total > self.nan_after:
            reward = np.nan
        return self._observe(), reward, self.time == 5, False, {}

    def _observe(self):
        self.sign = self.np_random.choice([-1.0, 1.0])
        return np.float32([self.sign])


class Counter(gymnasium.Env):
    """Observes the steps taken, and pays that many. It ends at 3, in the way that it is told."""

    observation_space = Box(0, 10, (1,))
    action_space = Box(-1, 1, (1,))

    def __init__(self, terminates):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.float32([0]), {}

    def step(self, action):
        self.time += 1
        ends = self.time == 3
        return (
            np.float32([self.time]),
            self.time,
            ends and self.terminates,
            ends and not self.terminates,
            {},
        )


class Share:
    """A member of a worker pool."""

    def __init__(self, number):
        self.number = number

    def among(self, parts):
        return self.number / parts

    def close(self):
        pass


gymnasium.register("Mirror-v0", Mirror)
gymnasium.register("MirrorChoice-v0", Mirror, kwargs={"discrete": True})
