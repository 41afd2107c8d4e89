"""Whether arms, and the parts that they carry, touch the shapes of their scenes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION, SIZE, WIDTH
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.sim.broad_phase import BoundingBoxes, near_pairs
from pg_arm_envs.sim.bullet.client import pb, silenced
from pg_arm_envs.sim.bullet.shapes import ROUNDING, collision_shape
from pg_arm_envs.sim.bullet.world import BulletWorld
from pg_arm_envs.sim.scene import SceneRows, hand_segments

KEPT_SHAPES = 512  # PyBullet searches them all to free one
Query = dict[str, Any]  # one side's arguments for `getClosestPoints`


class SceneContacts:
    """The shapes are not bodies: they are asked for their distance, and push nothing.

    PyBullet never frees a shape that a body has used, and training draws millions. A shape without
    a body can be freed, costs a physics step nothing, and cannot meet another arm.
    """

    def __init__(self, world: BulletWorld) -> None:
        self._world, description = world, world.workcell.description
        self._kinematics, self._tool = Kinematics.of(description), description.tool
        self._hand = description.tool_segment
        self._solid = np.flatnonzero([bool(each.hulls) for each in description.segments])
        clouds = [np.vstack(description.segments[n].hulls) for n in self._solid]
        self._segments = BoundingBoxes.of_points(clouds)
        self._holds = np.isin(self._solid, hand_segments(description))
        cell = np.reshape([each.row for each in world.workcell.obstacles], (1, -1, WIDTH))
        self._cell = BoundingBoxes.of_rows(cell.repeat(len(world.arms), axis=0))
        self._shapes: dict[tuple[float, ...], int] = {}
        self.arrange(SceneRows.empty(len(world.arms)))

    def arrange(self, scene: SceneRows) -> None:
        used = scene.shapes[..., KIND].any(axis=0)
        self._scene, self.is_empty = scene._replace(shapes=scene.shapes[:, used]), scene.is_empty
        if not self.is_empty:
            self._boxes = BoundingBoxes.of_rows(self._scene.shapes)
            self._carried = BoundingBoxes.of_rows(scene.carried[:, None])
        if len(self._shapes) > KEPT_SHAPES:
            with silenced():  # PyBullet prints a note for each.
                while self._shapes:
                    pb.removeCollisionShape(
                        self._shapes.popitem()[1], physicsClientId=self._world.client
                    )

    def touching(self, position: Array) -> Array:
        """For each arm, whose controlled joints must be at `position` (arms, joints) by now."""
        if self.is_empty:
            return np.zeros(len(position), bool)
        moving = self._kinematics.frames(position).reshape(len(position), 3, -1, 4).swapaxes(1, 2)
        frames = np.concatenate([np.broadcast_to(np.eye(3, 4), moving[:, :1].shape), moving], 1)
        touching, client = np.zeros(len(position), bool), self._world.client
        for arm, first, second in self._near(frames):
            if not touching[arm]:
                points = pb.getClosestPoints(**first, **second, distance=0, physicsClientId=client)
                touching[arm] = any(point[8] < 0 for point in points)
        return touching

    def _near(self, frames: Array) -> Iterator[tuple[int, Query, Query]]:
        segments = self._segments.placed(frames[:, self._solid])
        for arm, segment, shape in near_pairs(segments, self._boxes).tolist():
            if part := self._solid[segment]:  # The fixed base may stand in a shape.
                yield arm, self._part(arm, part), self._shape(arm, self._scene.shapes[arm, shape])
        if not self._scene.carried[:, KIND].any():
            return

        carried = self._carried.placed(frames[:, self._hand, None] @ self._tool)
        rows, held = self._scene.carried.copy(), self._scene.carried[:, KIND] > 0
        rows[:, CENTRE] = carried.centre[:, 0]
        rows[held, QUATERNION] = Rotation.from_matrix(carried.axes[held, 0]).as_quat()
        for arm, _, shape in near_pairs(carried, self._boxes).tolist():
            other = self._shape(arm, self._scene.shapes[arm, shape], "A")
            yield arm, other, self._shape(arm, rows[arm])
        for arm, _, segment in near_pairs(carried, segments).tolist():
            if not self._holds[segment]:
                yield arm, self._part(arm, self._solid[segment]), self._shape(arm, rows[arm])
        for arm, _, obstacle in near_pairs(carried, self._cell).tolist():
            yield arm, self._part(arm, frames.shape[1] + obstacle), self._shape(arm, rows[arm])

    def _part(self, arm: int, part: int) -> Query:
        body, link = self._world.part(part, arm)
        return {"bodyA": body, "linkIndexA": link}

    def _shape(self, arm: int, row: Array, side: str = "B") -> Query:
        if (key := (row[KIND], *row[SIZE].tolist())) not in self._shapes:
            self._shapes[key] = collision_shape(row, self._world.client, ROUNDING)
        turn = row[QUATERNION]
        return {
            f"body{side}": -1,
            f"collisionShape{side}": self._shapes[key],
            f"collisionShapePosition{side}": (self._world.places[arm] + row[CENTRE]).tolist(),
            f"collisionShapeOrientation{side}": (turn / np.sqrt(turn @ turn)).tolist(),
        }
