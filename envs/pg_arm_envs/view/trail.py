"""The line that the tool leaves behind it in the window."""

from collections import deque

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.view.render_scene import TRAIL_COLOUR

LINES = 120
SHORTEST_LINE = 0.015  # of the reach, so that an arm at rest keeps its trail


class Trail:
    def __init__(self, client: int, reach: float) -> None:
        self._client, self._shortest = client, SHORTEST_LINE * reach
        self._lines: deque[int] = deque()
        self._end: Array | None = None

    def extend(self, point: Array) -> None:
        if self._end is None:
            self._end = point
        elif np.linalg.norm(point - self._end) > self._shortest:
            oldest = self._lines.popleft() if len(self._lines) == LINES else -1
            line = pb.addUserDebugLine(
                self._end,
                point,
                TRAIL_COLOUR,
                lineWidth=3,
                replaceItemUniqueId=oldest,
                physicsClientId=self._client,
            )
            self._lines.append(line)
            self._end = point

    def clear(self) -> None:
        self._end = None
        while self._lines:
            pb.removeUserDebugItem(self._lines.pop(), physicsClientId=self._client)
