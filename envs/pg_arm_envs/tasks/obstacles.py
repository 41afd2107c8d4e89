"""Reaching among spheres that are given at run time."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from pg_arm_deploy.base.arrays import Array, Tensor, namespace
from pg_arm_envs.collision.proximity import in_order, pushes
from pg_arm_envs.env.sampler import MEASURED_SPHERES, EpisodeSampler
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import Aim, ArmState, EpisodeSpecs, Goal
from pg_arm_envs.tasks.reach import Reach

DESCRIBED = 3  # the nearest obstacles, to the network; the guard watches all
# Drawn spheres, in reaches: their radii, scatter about the straight way, and room at both ends.
RADII, SCATTER, ROOM = (0.03, 0.12), 0.05, 0.04
ALONG = (0.2, 0.8)


@dataclass(frozen=True)
class Obstacles(Reach):
    inputs: ClassVar[tuple[str, ...]] = ("goal_position", "obstacles")
    effort: ClassVar[float] = 10.0

    links: int = 0

    @classmethod
    def of(cls, arm: Arm, control_hz: float) -> Self:
        return replace(super().of(arm, control_hz), links=len(arm.guarded.outlines))

    def aim(self, now: ArmState, goal: Goal, memory: Tensor) -> Aim:
        xp, spheres = namespace(now.position), now.near.obstacles
        count, joints = int(spheres.shape[1]), len(self.units)
        links = self.links

        def by_obstacle(values: Tensor, width: int) -> Tensor:
            return xp.reshape(values[:, -count * links :], (-1, count, links, width))

        nearness, ways_out = pushes(now.near, self.units)
        gap = xp.min(by_obstacle(now.near.distance, 1), axis=2) * (1 / self.reach)
        fade = xp.exp(-2 * xp.clip(gap, 0.0, 15.0))
        centre, radius = spheres[:, :, :3], spheres[:, :, 3:]
        where = [centre - now.posture.tool_position[:, None, :, 0], centre, 5 * radius]
        rows = [
            2 * xp.max(by_obstacle(nearness, 1), axis=2),
            2 * xp.tanh(xp.sum(by_obstacle(ways_out, joints), axis=2)),
            xp.concat(where, axis=2) * fade * (2 / self.reach),
            fade,
        ]
        described = in_order(xp.concat(rows, axis=2), gap, DESCRIBED)
        aim = super().aim(now, goal, memory)
        flat = xp.reshape(described, (-1, DESCRIBED * (joints + 9)))
        return aim._replace(parts=aim.parts | {"obstacles": flat})

    def draw(
        self, sampler: EpisodeSampler, rng: np.random.Generator, starts: Array
    ) -> EpisodeSpecs:
        """Up to three spheres near the straight line from the tool to its goal."""
        ends = sampler.goal_poses(rng, len(starts))
        origin, goal = map(self.kinematics.tool_position, (starts, ends))
        shape = (len(starts), MEASURED_SPHERES)
        line = origin[:, None] + rng.uniform(*ALONG, (*shape, 1)) * (goal - origin)[:, None]
        centres = line + rng.normal(0, SCATTER * self.reach, (*shape, 3))
        spheres = np.dstack([centres, self.reach * rng.uniform(*RADII, shape)])
        free = np.minimum(*(sampler.room_around(p, spheres) for p in (starts, ends)))
        kept = free > ROOM * self.reach
        kept &= np.cumsum(kept, axis=1) <= rng.integers(1, DESCRIBED + 1, (len(starts), 1))
        first = np.argsort(~kept, axis=1, kind="stable")[:, :DESCRIBED, None]
        obstacles = np.zeros((len(starts), sampler.max_obstacles, 4))
        obstacles[:, :DESCRIBED] = np.take_along_axis(spheres * kept[..., None], first, axis=1)
        return {"goal_position": goal, "obstacles": obstacles}
