"""The window's sliders, which move the goal, turn it, and move and size the obstacles."""

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.tasks.protocol import Goal

MAX_SPHERES = 4
LARGEST_RADIUS = 0.3  # of the extent


class Sliders:
    """They begin at `goal`, which has no batch axis."""

    def __init__(self, client: int, goal: Goal, extent: float) -> None:
        self._client, self._goal = client, goal
        ranges = [(f"goal {axis} [m]", -extent, extent) for axis in "xyz"]
        values = [*goal["goal_position"]]
        if "goal_orientation" in goal:
            ranges += [(f"goal {angle} [rad]", -np.pi, np.pi) for angle in ("roll", "pitch", "yaw")]
            values += [*Rotation.from_quat(goal["goal_orientation"]).as_euler("xyz")]
        for number, sphere in enumerate(goal.get("obstacles", ())[:MAX_SPHERES], 1):
            ranges += [(f"sphere {number} {axis} [m]", -extent, extent) for axis in "xyz"]
            ranges += [(f"sphere {number} radius [m]", 0, LARGEST_RADIUS * extent)]
            values += [*sphere]
        self._sliders = [
            pb.addUserDebugParameter(f" {name}", low, high, value, client)
            for (name, low, high), value in zip(ranges, values, strict=True)
        ]
        self._values = self._read()

    def moved_goal(self) -> Goal | None:
        """What the sliders say, if they have moved since the last call."""
        last, self._values = self._values, self._read()
        if not len(self._values) or np.array_equal(last, self._values):
            return None
        goal, rest = {"goal_position": self._values[:3]}, self._values[3:]
        if "goal_orientation" in self._goal:
            goal["goal_orientation"] = float32(Rotation.from_euler("xyz", rest[:3]).as_quat())
            rest = rest[3:]
        if "obstacles" in self._goal:
            others = self._goal["obstacles"][MAX_SPHERES:]
            goal["obstacles"] = np.vstack([rest.reshape(-1, 4), others])
        return goal

    def _read(self) -> Array:
        try:
            return float32([pb.readUserDebugParameter(s, self._client) for s in self._sliders])
        except pb.error:  # The window has closed.
            return float32([])
