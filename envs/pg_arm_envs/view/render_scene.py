"""A PyBullet scene that is only looked at. It mirrors an arm that is simulated elsewhere."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_assets.description import VisualMesh
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.sim.bullet.world import BulletWorld
from pg_arm_envs.view.markers import Markers
from pg_arm_envs.view.render_state import RenderState

SURFACE_COLOUR = (0.80, 0.78, 0.74, 1)
BOX_COLOUR = (0.85, 0.62, 0.35, 1)
TRAIL_COLOUR = (0.05, 0.6, 0.3)
CAMERA_DISTANCE, CAMERA_YAW, CAMERA_PITCH = 2.2, 50.0, -22.0  # reaches and degrees


class RenderScene:
    """The workcell, turned so that up is up, and markers for the goal.

    Attributes:
        focus: The point that the camera looks at, in the scene's frame.
    """

    def __init__(self, arm: Arm, looks: Sequence[VisualMesh], window: bool = False) -> None:
        self.world = BulletWorld(arm.rig, looks=looks, window=window)
        self._upright = Rotation.align_vectors([0, 0, 1], arm.rig.up)[0]
        if arm.rig.up[2] < 0:
            self._upright = Rotation.from_euler("x", np.pi)
        client = self.world.client
        for body in (*self.world.arms, *self.world.obstacles[0]):
            position, orientation = pb.getBasePositionAndOrientation(body, client)
            turned = (self._upright * Rotation.from_quat(orientation)).as_quat()
            pb.resetBasePositionAndOrientation(
                body, self.placed(np.array(position)), turned, client
            )
        for obstacle, body in zip(arm.rig.obstacles, self.world.obstacles[0], strict=True):
            colour = BOX_COLOUR if obstacle.name.startswith("box") else SURFACE_COLOUR
            # The camera would be inside a ceiling, and may be behind a wall.
            opacity = float(obstacle.name not in ("wall", "ceiling"))
            pb.changeVisualShape(body, -1, rgbaColor=(*colour[:3], opacity), physicsClientId=client)
        self._markers = Markers(client, arm.reach, self._upright)
        shoulder = arm.description.moving_joints[0].origin[:3, 3]
        self.focus = self.placed(shoulder + np.array([0, 0, 0.27 * arm.reach]))
        self.camera_distance = CAMERA_DISTANCE * arm.reach

    def placed(self, points: Array) -> Array:
        """Points in the root frame, in the scene's frame."""
        return np.asarray(self._upright.apply(np.array(points, float)))

    def show(self, moment: RenderState) -> None:
        self.world.pose(moment.position.tolist())
        self._markers.show(moment.goal, moment.path)

    def close(self) -> None:
        self.world.close()
