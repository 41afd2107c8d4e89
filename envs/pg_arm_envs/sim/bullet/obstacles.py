"""The spheres that come and go around a world's arms."""

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.sim.bullet.world import BulletWorld

RADIUS_STEP = 5e-4  # m; PyBullet cannot free a shape, so radii are rounded up to share a few


class Spheres:
    """Each arm's own spheres. Those beyond its extent are left out."""

    def __init__(self, world: BulletWorld) -> None:
        self._world = world
        self._shapes: dict[int, int] = {}
        self._bodies: list[list[int]] = [[] for _ in world.arms]
        self._shown = np.zeros((len(world.arms), 0, 4))

    def arrange(self, obstacles: Array) -> None:
        """Make them match `obstacles` (arms, count, 4), where radius 0 marks an unused row."""
        resized = obstacles.shape != self._shown.shape
        changed = [True] * len(obstacles) if resized else (obstacles != self._shown).any((1, 2))
        self._shown = obstacles.copy()
        for row in np.flatnonzero(changed):
            for body in self._bodies[row]:
                pb.removeBody(body, self._world.client)
            self._bodies[row] = [
                self._added(self._world.places[row] + centre, radius)
                for *centre, radius in obstacles[row].tolist()
                if radius > 0 and np.linalg.norm(centre) - radius < self._world.workcell.extent
            ]

    def _added(self, centre: Array, radius: float) -> int:
        size, client = int(np.ceil(radius / RADIUS_STEP)), self._world.client
        if size not in self._shapes:
            self._shapes[size] = pb.createCollisionShape(
                pb.GEOM_SPHERE, size * RADIUS_STEP, physicsClientId=client
            )
        body: int = pb.createMultiBody(
            baseCollisionShapeIndex=self._shapes[size],
            basePosition=centre,
            useMaximalCoordinates=True,
            physicsClientId=client,
        )
        return body
