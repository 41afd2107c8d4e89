"""The spheres around an arm in an episode. They belong to no goal and no task."""

import functools

import numpy as np

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_envs.collision.clearance import ClearanceModel
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import EpisodeSpecs

TRIED, MOST_KEPT = 6, 3
# In reaches: their radii, their scatter about the straight line, and the room at both its ends.
RADII, SCATTER, ROOM = (0.03, 0.12), 0.05, 0.04
ALONG = (0.2, 0.8)


class SphereSampler:
    """Draws up to three spheres near the straight line from the tool to its goal."""

    def __init__(self, arm: Arm, rows: int) -> None:
        self._arm, self._rows = arm, rows
        self._model = functools.cache(functools.partial(ClearanceModel.of, arm))

    def draw(self, rng: np.random.Generator, starts: Array, specs: EpisodeSpecs) -> Array:
        """(episodes, rows, 4), clear of the arm at the start and at the goal."""
        origin, goal = self._model(TRIED).kinematics.tool_position(starts), specs["goal_position"]
        shape, reach = (len(starts), TRIED), self._arm.reach
        line = origin[:, None] + rng.uniform(*ALONG, (*shape, 1)) * (goal - origin)[:, None]
        centres = line + rng.normal(0, SCATTER * reach, (*shape, 3))
        spheres = np.dstack([centres, reach * rng.uniform(*RADII, shape)])
        from_goal = np.linalg.norm(centres - goal[:, None], axis=2) - spheres[:, :, 3]
        rooms = [from_goal, *(self.room(end, spheres) for end in (starts, specs["solution"]))]
        kept = np.min(rooms, axis=0) > ROOM * reach
        kept &= np.cumsum(kept, axis=1) <= rng.integers(1, MOST_KEPT + 1, (len(starts), 1))
        first = np.argsort(~kept, axis=1, kind="stable")[:, :MOST_KEPT, None]
        obstacles = np.zeros((len(starts), self._rows, 4))
        obstacles[:, :MOST_KEPT] = np.take_along_axis(spheres * kept[..., None], first, axis=1)
        return obstacles

    def room(self, positions: Array, spheres: Array) -> Array:
        """At least how far the arm at `positions` is from each of `spheres` [m]."""
        model = self._model(count := spheres.shape[1])
        frames = model.kinematics.frames(float32(positions))
        placement, radius = model.place(frames, float32(spheres))
        gaps = (model.separation.solve(placement, 4).gap - radius)[len(self._arm.guarded.pairs) :]
        room = gaps.reshape(count, -1, len(positions)).min(axis=1).T
        return np.where(spheres[:, :, 3] > 0, room, np.inf)
