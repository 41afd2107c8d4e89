"""Copies of a workcell in one PyBullet world."""

import math
import tempfile
import weakref
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from pg_arm_assets.description import VisualMesh
from pg_arm_assets.urdf.writer import write_urdf
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.obstacles import Obstacle
from pg_arm_envs.model.workcell import GRAVITY, Workcell
from pg_arm_envs.sim.bullet.client import pb, silenced
from pg_arm_envs.sim.bullet.shapes import collision_shape

Pair = tuple[int, int]
SPARE_ROOM = 0.5  # extents


class BulletWorld:
    """The first copy stands at the origin, and the others beyond its reach and each other's.

    A world without `looks` cannot be drawn.

    Attributes:
        client: The PyBullet client's id.
        arms: Each copy's body.
        links: PyBullet's number for each moving joint, and for the segment that it moves.
        joints: Those of the controlled joints.
        places: Each copy's root.
        obstacles: Each copy's obstacles' bodies.
    """

    def __init__(
        self,
        workcell: Workcell,
        ignored_pairs: Collection[Pair] = (),
        copies: int = 1,
        looks: Sequence[VisualMesh] | None = None,
        window: bool = False,
    ) -> None:
        self.workcell = workcell
        self._coupling = (
            workcell.description.coupling() if workcell.description.has_mimics else None
        )
        with silenced():
            self.client: int = pb.connect(pb.GUI if window else pb.DIRECT)
        # Client ids are reused, so disconnecting twice could close somebody else's world.
        self.close = weakref.finalize(self, _disconnect, self.client)
        if window:  # Or every shape loaded would wait for a frame. The caller turns it on again.
            pb.configureDebugVisualizer(pb.COV_ENABLE_RENDERING, 0, physicsClientId=self.client)
        if looks is None:  # Or the software renderer keeps a copy of every arm's hulls.
            pb.configureDebugVisualizer(pb.COV_ENABLE_TINY_RENDERER, 0, physicsClientId=self.client)
        pb.setGravity(*(-GRAVITY * workcell.up), physicsClientId=self.client)
        pb.setPhysicsEngineParameter(deterministicOverlappingPairs=1, physicsClientId=self.client)

        side, spacing = math.ceil(math.sqrt(copies)), _spacing(workcell)
        self.places = places = [spacing * np.array([*divmod(i, side), 0]) for i in range(copies)]
        with tempfile.TemporaryDirectory() as folder, silenced():
            urdf = str(write_urdf(workcell.description, Path(folder), looks or ()))
            self.arms = [self._load_arm(urdf, place, drawn=bool(looks)) for place in places]
        # PyBullet numbers a tree's joints depth first.
        moving = workcell.description.moving_joints
        numbers = {pb.getJointInfo(self.arms[0], n, self.client)[1]: n for n in range(len(moving))}
        self.links = [numbers[b"joint%d" % index] for index in range(len(moving))]
        self.joints = [n for n, joint in zip(self.links, moving, strict=True) if not joint.mimic]
        self.obstacles = [
            [self._add_obstacle(each, place) for each in workcell.obstacles] for place in places
        ]
        for copy in range(copies):
            for pair in ignored_pairs:
                (first, first_link), (second, second_link) = (self.part(p, copy) for p in pair)
                pb.setCollisionFilterPair(first, second, first_link, second_link, 0, self.client)

    def part(self, part: int, copy: int = 0) -> tuple[int, int]:
        """PyBullet's body and link for one of the workcell's parts."""
        if part <= len(self.links):
            return self.arms[copy], self.links[part - 1] if part else -1
        return self.obstacles[copy][part - len(self.links) - 1], -1

    def with_mimics(self, position: Array) -> Array:
        """Where the moving joints are, with the controlled ones at `position` (…, joints)."""
        return position @ self._coupling[0] + self._coupling[1] if self._coupling else position

    def pose(
        self, position: Sequence[float], copy: int = 0, velocity: Sequence[float] | None = None
    ) -> None:
        """Put an arm's controlled joints at `position`, with no regard to physics."""
        if self._coupling:
            position = self.with_mimics(np.array(position)).tolist()
            velocity = velocity and (velocity @ self._coupling[0]).tolist()
        states = ([[x] for x in values] for values in (position, velocity) if values is not None)
        pb.resetJointStatesMultiDof(
            self.arms[copy], self.links, *states, physicsClientId=self.client
        )

    def _load_arm(self, urdf: str, place: Array, drawn: bool) -> int:
        flags = pb.URDF_USE_SELF_COLLISION | pb.URDF_USE_INERTIA_FROM_FILE
        flags |= 0 if drawn else pb.URDF_IGNORE_VISUAL_SHAPES
        return int(
            pb.loadURDF(urdf, place, useFixedBase=True, flags=flags, physicsClientId=self.client)
        )

    def _add_obstacle(self, obstacle: Obstacle, place: Array) -> int:
        body = pb.createMultiBody(
            baseCollisionShapeIndex=collision_shape(obstacle.row, self.client),
            basePosition=place + obstacle.pose.position,
            baseOrientation=obstacle.quaternion,
            useMaximalCoordinates=True,
            physicsClientId=self.client,
        )
        return int(body)


def _spacing(workcell: Workcell) -> float:
    """Between copies [m], so that no arm reaches another, or another's cell."""
    hulls = (obstacle.hull() for obstacle in workcell.obstacles)
    widths = [float(np.abs(vertices[:, :2]).max()) + padding for vertices, padding in hulls]
    return max([workcell.extent, *widths]) + (1 + SPARE_ROOM) * workcell.extent


def _disconnect(client: int) -> None:
    if pb.isConnected(client):
        with silenced():
            pb.disconnect(client)
