"""Copies of a rig in one PyBullet world."""

import math
import tempfile
import weakref
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from pg_arm_assets.description import VisualMesh
from pg_arm_assets.urdf.writer import write_urdf
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.workcell import GRAVITY, Obstacle, Workcell
from pg_arm_envs.sim.bullet.client import pb, silenced

Pair = tuple[int, int]
SPACING = 2.5  # extents, which leaves room for drawn obstacles


class BulletWorld:
    """The first copy stands at the origin, and the others beyond its reach and each other's.

    A scene without `looks` cannot be drawn.

    Attributes:
        client: The PyBullet client's id.
        arms: Each copy's body.
        places: Each copy's root.
        obstacles: Each copy's obstacles' bodies.
    """

    def __init__(
        self,
        rig: Workcell,
        ignored_pairs: Collection[Pair] = (),
        copies: int = 1,
        looks: Sequence[VisualMesh] | None = None,
        window: bool = False,
    ) -> None:
        self.rig = rig
        self.joints = list(range(len(rig.description.joints)))
        with silenced():
            self.client: int = pb.connect(pb.GUI if window else pb.DIRECT)
        # Client ids are reused, so disconnecting twice could close somebody else's world.
        self.close = weakref.finalize(self, _disconnect, self.client)
        if window:  # Or every shape loaded would wait for a frame. The caller turns it on again.
            pb.configureDebugVisualizer(pb.COV_ENABLE_RENDERING, 0, physicsClientId=self.client)
        if looks is None:  # Or the software renderer keeps a copy of every arm's hulls.
            pb.configureDebugVisualizer(pb.COV_ENABLE_TINY_RENDERER, 0, physicsClientId=self.client)
        pb.setGravity(*(-GRAVITY * rig.up), physicsClientId=self.client)
        pb.setPhysicsEngineParameter(deterministicOverlappingPairs=1, physicsClientId=self.client)

        side = math.ceil(math.sqrt(copies))
        self.places = places = [
            SPACING * rig.extent * np.array([*divmod(i, side), 0]) for i in range(copies)
        ]
        with tempfile.TemporaryDirectory() as folder, silenced():
            urdf = str(write_urdf(rig.description, Path(folder), looks or ()))
            self.arms = [self._load_arm(urdf, place, drawn=bool(looks)) for place in places]
        self.obstacles = [[self._add_box(box, place) for box in rig.obstacles] for place in places]
        for copy in range(copies):
            for pair in ignored_pairs:
                (first, first_link), (second, second_link) = (self.part(p, copy) for p in pair)
                pb.setCollisionFilterPair(first, second, first_link, second_link, 0, self.client)

    def part(self, part: int, copy: int = 0) -> tuple[int, int]:
        """PyBullet's body and link for one of the rig's parts."""
        if part <= len(self.joints):
            return self.arms[copy], part - 1
        return self.obstacles[copy][part - len(self.joints) - 1], -1

    def pose(self, position: Sequence[float], copy: int = 0) -> None:
        """Put an arm at rest at `position`, with no regard to physics."""
        values = [[angle] for angle in position]
        pb.resetJointStatesMultiDof(
            self.arms[copy], self.joints, values, physicsClientId=self.client
        )

    def _load_arm(self, urdf: str, place: Array, drawn: bool) -> int:
        flags = pb.URDF_USE_SELF_COLLISION | pb.URDF_USE_INERTIA_FROM_FILE
        flags |= 0 if drawn else pb.URDF_IGNORE_VISUAL_SHAPES
        return int(
            pb.loadURDF(urdf, place, useFixedBase=True, flags=flags, physicsClientId=self.client)
        )

    def _add_box(self, box: Obstacle, place: Array) -> int:
        half = (box.upper - box.lower) / 2
        shape = pb.createCollisionShape(pb.GEOM_BOX, halfExtents=half, physicsClientId=self.client)
        body = pb.createMultiBody(
            baseCollisionShapeIndex=shape,
            basePosition=place + box.lower + half,
            useMaximalCoordinates=True,
            physicsClientId=self.client,
        )
        return int(body)


def _disconnect(client: int) -> None:
    if pb.isConnected(client):
        with silenced():
            pb.disconnect(client)
