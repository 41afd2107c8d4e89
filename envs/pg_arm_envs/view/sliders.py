"""The window's sliders, which move the goal, turn it, and move and size the obstacles."""

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_deploy.base.arrays import float32
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.tasks.protocol import Goal

MAX_SPHERES = 4
LARGEST_RADIUS = 0.3  # of the extent
DOWN = (1, 0, 0, 0)  # where the angles begin, if the goal has no orientation


class Sliders:
    """They begin at `goal`, which has no batch axis."""

    def __init__(self, client: int, goal: Goal, extent: float) -> None:
        self._client, self._goal = client, goal
        point = zip("xyz", goal["goal_position"], strict=True)
        sliders = {"point": [(f"goal {axis} [m]", -extent, extent, at) for axis, at in point]}
        if (turn := goal.get("goal_orientation")) is not None:
            angles = Rotation.from_quat(turn if turn.any() else DOWN).as_euler("xyz")
            named = zip(("roll", "pitch", "yaw"), angles, strict=True)
            sliders["angles"] = [(f"goal {name} [rad]", -np.pi, np.pi, at) for name, at in named]
        if "shapes" in goal:
            sliders["free"] = [("any orientation, if over 0.5", 0, 1, float(not np.any(turn)))]
        for number, (*centre, radius) in enumerate(goal.get("obstacles", ())[:MAX_SPHERES], 1):
            named = zip("xyz", centre, strict=True)
            sliders.setdefault("spheres", []).extend([
                *((f"sphere {number} {axis} [m]", -extent, extent, at) for axis, at in named),
                (f"sphere {number} radius [m]", 0, LARGEST_RADIUS * extent, radius),
            ])  # fmt: skip
        self._ids = {
            part: [pb.addUserDebugParameter(f" {name}", *values, client) for name, *values in some]
            for part, some in sliders.items()
        }
        self._values = self._read()

    def moved_goal(self) -> Goal | None:
        """The inputs that the sliders set, if any has moved since the last call."""
        last, self._values = self._values, (values := self._read())
        if values == last:
            return None
        goal = {"goal_position": float32(values["point"])}
        if "angles" in values:
            turn = Rotation.from_euler("xyz", values["angles"]).as_quat()
            goal["goal_orientation"] = float32(turn * (values.get("free", [0])[0] <= 0.5))
        if "spheres" in values:
            spheres = float32(values["spheres"]).reshape(-1, 4)
            goal["obstacles"] = np.vstack([spheres, self._goal["obstacles"][MAX_SPHERES:]])
        return goal

    def _read(self) -> dict[str, list[float]]:
        return {
            part: [pb.readUserDebugParameter(slider, self._client) for slider in sliders]
            for part, sliders in self._ids.items()
        }
