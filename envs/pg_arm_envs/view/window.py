"""An arm in the PyBullet GUI, with the goal, the tool's trail, the error and sliders."""

import subprocess
import sys
import time
from collections import deque
from collections.abc import Sequence

import numpy as np

from pg_arm_assets.description import Surface
from pg_arm_deploy.arrays import Array
from pg_arm_deploy.errors import PgArmError
from pg_arm_envs.arm import Arm
from pg_arm_envs.sim.bullet import pb, silenced
from pg_arm_envs.view.camera import error_caption
from pg_arm_envs.view.stage import CAMERA_PITCH, CAMERA_YAW, TRAIL_COLOUR, Stage

TRAIL_LINES = 120
TEXT_PERIOD = 0.15  # s
_TRY_WINDOW = "import pybullet as pb; pb.connect(pb.GUI, options='--width=1 --height=1')"


class NoDisplay(PgArmError):
    """A window cannot be opened."""


def require_display() -> None:
    """PyBullet ends the process if it cannot open a window, so let another one try first."""
    if subprocess.run([sys.executable, "-P", "-c", _TRY_WINDOW], capture_output=True).returncode:
        raise NoDisplay(
            "There is no display with OpenGL to open a window on. "
            "Write a video instead, with --video FILE.mp4."
        )


class Window:
    """Call `require_display` first. Once the user closes the window, calls do nothing."""

    @silenced()  # The window's thread goes on printing for a while after it has connected.
    def __init__(self, arm: Arm, looks: Sequence[Surface], sliders_at: Array | None = None) -> None:
        self._stage = stage = Stage(arm, looks, window=True)
        self._client = client = stage.scene.client
        for panel in ("RGB_BUFFER", "DEPTH_BUFFER", "SEGMENTATION_MARK"):
            pb.configureDebugVisualizer(
                getattr(pb, f"COV_ENABLE_{panel}_PREVIEW"), 0, physicsClientId=client
            )
        for feature in (pb.COV_ENABLE_MOUSE_PICKING, pb.COV_ENABLE_SHADOWS):
            pb.configureDebugVisualizer(feature, 0, physicsClientId=client)
        distance = 0.75 * stage.camera_distance  # The window's lens is wider than the camera's.
        pb.resetDebugVisualizerCamera(distance, CAMERA_YAW, CAMERA_PITCH, stage.focus, client)
        self._text_at = stage.focus + np.array([0, 0, 0.8 * arm.reach])
        self._text, self._text_due = -1, 0.0
        self._lines: deque[int] = deque()
        self._trail_end: Array | None = None
        self._line_length = 0.015 * arm.reach

        extent = arm.rig.extent
        self._sliders = [
            pb.addUserDebugParameter(f" goal {axis} [m]", -extent, extent, value, client)
            for axis, value in zip("xyz", () if sliders_at is None else sliders_at, strict=False)
        ]
        self._slider_values = self._read_sliders()
        pb.configureDebugVisualizer(pb.COV_ENABLE_RENDERING, 1, physicsClientId=client)

    @property
    def is_open(self) -> bool:
        return bool(pb.isConnected(self._client))

    def moved_goal(self) -> Array | None:
        """The sliders' point, if they have moved since the last call."""
        last, self._slider_values = self._slider_values, self._read_sliders()
        moved = self._slider_values and self._slider_values != last
        return np.array(self._slider_values) if moved else None

    def show(self, joint_position: Array, goal: Array, tool: Array) -> None:
        try:
            self._stage.show(joint_position, goal)
            self._extend_trail(self._stage.placed(tool))
            if time.monotonic() >= self._text_due:
                self._text_due = time.monotonic() + TEXT_PERIOD
                caption = error_caption(float(np.linalg.norm(goal - tool)))
                self._text = pb.addUserDebugText(
                    caption,
                    self._text_at,
                    textColorRGB=(0.1, 0.1, 0.1),
                    textSize=1.6,
                    replaceItemUniqueId=self._text,
                    physicsClientId=self._client,
                )
        except pb.error:
            if self.is_open:
                raise

    def break_trail(self) -> None:
        self._trail_end = None

    def close(self) -> None:
        self._stage.close()

    def _read_sliders(self) -> list[float]:
        try:
            return [pb.readUserDebugParameter(slider, self._client) for slider in self._sliders]
        except pb.error:  # The window has closed.
            return []

    def _extend_trail(self, point: Array) -> None:
        if self._trail_end is None:
            self._trail_end = point
        elif np.linalg.norm(point - self._trail_end) > self._line_length:
            oldest = self._lines.popleft() if len(self._lines) == TRAIL_LINES else -1
            line = pb.addUserDebugLine(
                self._trail_end,
                point,
                TRAIL_COLOUR,
                lineWidth=3,
                replaceItemUniqueId=oldest,
                physicsClientId=self._client,
            )
            self._lines.append(line)
            self._trail_end = point
