"""Pictures of an arm, drawn with no display."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pg_arm_assets.description import VisualMesh
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.view.markers import GOAL_COLOUR
from pg_arm_envs.view.render_scene import CAMERA_PITCH, CAMERA_YAW, TRAIL_COLOUR, RenderScene
from pg_arm_envs.view.render_state import RenderState

WIDTH, HEIGHT = 640, 480
FIELD_OF_VIEW = 50.0


class Camera:
    def __init__(self, arm: Arm, looks: Sequence[VisualMesh]) -> None:
        self._scene = scene = RenderScene(arm, looks)
        self._view = pb.computeViewMatrixFromYawPitchRoll(
            scene.focus, scene.camera_distance, CAMERA_YAW, CAMERA_PITCH, 0, upAxisIndex=2
        )
        near, far = 0.05 * scene.camera_distance, 5 * scene.camera_distance
        self._projection = pb.computeProjectionMatrixFOV(FIELD_OF_VIEW, WIDTH / HEIGHT, near, far)
        self._font = ImageFont.load_default(20)

    def picture(
        self, moment: RenderState, trail: Sequence[Array] = (), dots: Sequence[Array] = ()
    ) -> Array:
        """An RGB image (HEIGHT, WIDTH, 3). `trail` and `dots` are points in the root frame."""
        self._scene.show(moment)
        goal, caption = moment.goal["goal_position"], moment.caption
        rgba = pb.getCameraImage(
            WIDTH,
            HEIGHT,
            self._view,
            self._projection,
            lightDirection=(3, -1, 5),
            flags=pb.ER_NO_SEGMENTATION_MASK,
            renderer=pb.ER_TINY_RENDERER,
            physicsClientId=self._scene.world.client,
        )[2]
        image = Image.fromarray(np.asarray(rgba, np.uint8).reshape(HEIGHT, WIDTH, 4)[..., :3])
        # PyBullet's software renderer draws neither lines nor text.
        pen = ImageDraw.Draw(image)
        for pixel in self._pixels(dots):
            pen.circle(pixel, 0.8, _bytes(TRAIL_COLOUR))
        for ends in pairwise(self._pixels(trail)):
            pen.line(ends, _bytes(TRAIL_COLOUR), width=3)
        pen.circle(self._pixels([goal])[0], 10, outline=_bytes(GOAL_COLOUR), width=2)
        pen.text((14, 10), caption, (30, 30, 30), self._font, stroke_width=3, stroke_fill="white")
        return np.array(image)

    def close(self) -> None:
        self._scene.close()

    def _pixels(self, points: Sequence[Array]) -> list[tuple[float, float]]:
        if not len(points):
            return []
        placed = np.column_stack([self._scene.placed(np.array(points)), np.ones(len(points))])
        clip = placed @ np.reshape(self._view, (4, 4)) @ np.reshape(self._projection, (4, 4))
        across, up = np.clip(clip[:, :2] / np.maximum(clip[:, 3:], 1e-6), -10, 10).T
        return list(zip((1 + across) * WIDTH / 2, (1 - up) * HEIGHT / 2, strict=True))


def _bytes(colour: tuple[float, ...]) -> tuple[int, ...]:
    return tuple(round(255 * channel) for channel in colour)
