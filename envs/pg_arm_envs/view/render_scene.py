"""A PyBullet scene that is only looked at. It mirrors an arm that is simulated elsewhere."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_assets.description import VisualMesh
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.shape_rows import CENTRE, QUATERNION
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.sim.bullet.shape_bodies import ShapeBodies
from pg_arm_envs.sim.bullet.world import BulletWorld
from pg_arm_envs.view.markers import goal_markers
from pg_arm_envs.view.render_state import RenderState

TABLE_COLOUR, OBSTACLE_COLOUR = (0.80, 0.78, 0.74, 1), (0.85, 0.62, 0.35, 1)
TRAIL_COLOUR = (0.05, 0.6, 0.3)
LIGHT_DIRECTION = (20, -30, 40)  # from above, and from behind the usual viewpoint
CAMERA_DISTANCE, FOCUS_HEIGHT = 2.2, 0.27  # reaches; the height is above the first joint


class Viewpoint(NamedTuple):
    """A camera `distance` [m] from `focus`, a point in the root frame; the angles in degrees."""

    focus: Array | Sequence[float]
    distance: float
    yaw: float = 50.0
    pitch: float = -22.0

    @classmethod
    def of(cls, arm: Arm) -> "Viewpoint":
        """One that takes in the whole workspace."""
        shoulder = arm.description.moving_joints[0].origin[:3, 3]
        focus = shoulder + np.array([0, 0, FOCUS_HEIGHT * arm.reach])
        return cls(focus, CAMERA_DISTANCE * arm.reach)


class RenderScene:
    """The workcell, the scene and the goal's markers, turned so that up is up.

    Attributes:
        upright: Turns the root frame into the frame of the picture's world.
    """

    def __init__(self, arm: Arm, visuals: Sequence[VisualMesh], window: bool = False) -> None:
        self.world = BulletWorld(arm.rig, looks=visuals, window=window)
        self.upright = Rotation.align_vectors([0, 0, 1], arm.rig.up)[0]
        if arm.rig.up[2] < 0:
            self.upright = Rotation.from_euler("x", np.pi)
        client, (obstacles,) = self.world.client, self.world.obstacles
        for body in (*self.world.arms, *obstacles):
            position, orientation = pb.getBasePositionAndOrientation(body, client)
            turned = (self.upright * Rotation.from_quat(orientation)).as_quat()
            pb.resetBasePositionAndOrientation(body, self.placed(position), turned, client)
        for obstacle, body in zip(arm.rig.obstacles, obstacles, strict=True):
            colour = TABLE_COLOUR if obstacle.name == "table" else OBSTACLE_COLOUR
            pb.changeVisualShape(body, -1, rgbaColor=colour, physicsClientId=client)
        if arm.rig.up[2] < 1:  # The camera would be inside the ceiling, and may be behind the wall.
            pb.changeVisualShape(obstacles[0], -1, rgbaColor=4 * [0], physicsClientId=client)
        self._bodies, self._reach = ShapeBodies(client), arm.reach

    def placed(self, points: Array | Sequence[float]) -> Array:
        """Points in the root frame, in the frame of the picture's world."""
        return np.asarray(self.upright.apply(np.array(points, float)))

    def show(self, state: RenderState) -> None:
        self.world.pose(state.position.tolist())
        markers = goal_markers(state, self._reach)
        rows = np.vstack([state.shapes, *(row for row, _ in markers)])
        if len(rows):
            rows[:, CENTRE] = self.placed(rows[:, CENTRE])
            rows[:, QUATERNION] = (self.upright * Rotation.from_quat(rows[:, QUATERNION])).as_quat()
        self._bodies.arrange(rows, [*state.colours, *(colour for _, colour in markers)])

    def close(self) -> None:
        self.world.close()
