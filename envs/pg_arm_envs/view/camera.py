"""Pictures of an arm, drawn with no display."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pg_arm_assets.description import VisualMesh
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.shape_rows import CENTRE
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.view.markers import GOAL_COLOUR
from pg_arm_envs.view.render_scene import LIGHT_DIRECTION, TRAIL_COLOUR, RenderScene, Viewpoint
from pg_arm_envs.view.render_state import RenderState

WIDTH, HEIGHT = 640, 480
FIELD_OF_VIEW = 50.0  # degrees, upwards
DIRECT_LIGHT = 0.45  # on top of 0.6 of ambient light; with more, a white arm loses its shape
OUT_OF_SIGHT = 1000.0  # m along each axis
TEXT_COLOUR = (30, 30, 30)


class Camera:
    """With an `oversampling` of n it draws n times as wide and high, for smooth edges."""

    def __init__(
        self,
        arm: Arm,
        visuals: Sequence[VisualMesh],
        viewpoint: Viewpoint | None = None,
        oversampling: int = 1,
    ) -> None:
        self._scene, self._scale = RenderScene(arm, visuals), oversampling
        focus, distance, yaw, pitch = viewpoint or Viewpoint.of(arm)
        self._view = pb.computeViewMatrixFromYawPitchRoll(
            self._scene.placed(focus), distance, yaw, pitch, 0, upAxisIndex=2
        )
        near, far = 0.05 * distance, 5 * distance
        self._projection = pb.computeProjectionMatrixFOV(FIELD_OF_VIEW, WIDTH / HEIGHT, near, far)
        self._size = self._scale * WIDTH, self._scale * HEIGHT
        self._font = ImageFont.load_default(20)

    def picture(
        self, state: RenderState, trail: Sequence[Array] = (), dots: Sequence[Array] = ()
    ) -> Array:
        """An RGB image (HEIGHT, WIDTH, 3). `trail` and `dots` are points in the root frame."""
        image, opacities = self._rendered(state), np.array([colour[3] for colour in state.colours])
        if np.any(opacities < 1):
            # The software renderer knows no opacity, so a picture without those shapes is mixed in.
            shapes = state.shapes.copy()
            shapes[opacities < 1, CENTRE] = OUT_OF_SIGHT
            behind = self._rendered(state._replace(shapes=shapes))
            image = Image.blend(behind, image, opacities.min())
        # PyBullet's software renderer draws neither lines nor text.
        pen, scale = ImageDraw.Draw(image), self._scale
        for pixel in self._pixels(dots):
            pen.circle(pixel, 0.8 * scale, _bytes(TRAIL_COLOUR))
        for ends in pairwise(self._pixels(trail)):
            pen.line(ends, _bytes(TRAIL_COLOUR), 3 * scale)
        if state.goal:  # The ring shows a goal that something hides.
            (goal,) = self._pixels([state.goal["goal_position"]])
            pen.circle(goal, 10 * scale, outline=_bytes(GOAL_COLOUR), width=2 * scale)
        image = image.reduce(scale)
        ImageDraw.Draw(image).text(
            (14, 10), state.caption, TEXT_COLOUR, self._font, stroke_width=3, stroke_fill="white"
        )
        return np.array(image)

    def close(self) -> None:
        self._scene.close()

    def _rendered(self, state: RenderState) -> Image.Image:
        self._scene.show(state)
        rgba = pb.getCameraImage(
            *self._size,
            self._view,
            self._projection,
            lightDirection=LIGHT_DIRECTION,
            lightDiffuseCoeff=DIRECT_LIGHT,
            flags=pb.ER_NO_SEGMENTATION_MASK,
            renderer=pb.ER_TINY_RENDERER,
            physicsClientId=self._scene.world.client,
        )[2]
        return Image.fromarray(np.asarray(rgba, np.uint8).reshape(*self._size[::-1], 4)[..., :3])

    def _pixels(self, points: Sequence[Array]) -> list[tuple[float, float]]:
        if not len(points):
            return []
        placed = np.column_stack([self._scene.placed(np.array(points)), np.ones(len(points))])
        clip = placed @ np.reshape(self._view, (4, 4)) @ np.reshape(self._projection, (4, 4))
        across, up = np.clip(clip[:, :2] / np.maximum(clip[:, 3:], 1e-6), -10, 10).T
        width, height = self._size
        return list(zip((1 + across) * width / 2, (1 - up) * height / 2, strict=True))


def _bytes(colour: tuple[float, ...]) -> tuple[int, ...]:
    return tuple(round(255 * channel) for channel in colour[:3])
