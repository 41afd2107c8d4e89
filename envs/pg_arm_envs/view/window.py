"""An arm in the PyBullet GUI, with the goal, the tool's trail, the error and sliders."""

import subprocess
import sys
import time
from collections import deque
from collections.abc import Sequence

import numpy as np

from pg_arm_assets.description import VisualMesh
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.client import pb, silenced
from pg_arm_envs.tasks.protocol import Goal
from pg_arm_envs.view.render_scene import CAMERA_PITCH, CAMERA_YAW, TRAIL_COLOUR, RenderScene
from pg_arm_envs.view.render_state import RenderState
from pg_arm_envs.view.sliders import Sliders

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
    def __init__(
        self, arm: Arm, looks: Sequence[VisualMesh], sliders_at: Goal | None = None
    ) -> None:
        self._scene = scene = RenderScene(arm, looks, window=True)
        self._client = client = scene.world.client
        for panel in ("RGB_BUFFER", "DEPTH_BUFFER", "SEGMENTATION_MARK"):
            pb.configureDebugVisualizer(
                getattr(pb, f"COV_ENABLE_{panel}_PREVIEW"), 0, physicsClientId=client
            )
        for feature in (pb.COV_ENABLE_MOUSE_PICKING, pb.COV_ENABLE_SHADOWS):
            pb.configureDebugVisualizer(feature, 0, physicsClientId=client)
        distance = 0.75 * scene.camera_distance  # The window's lens is wider than the camera's.
        pb.resetDebugVisualizerCamera(distance, CAMERA_YAW, CAMERA_PITCH, scene.focus, client)
        self._text_at = scene.focus + np.array([0, 0, 0.8 * arm.reach])
        self._text, self._text_due = -1, 0.0
        self._lines: deque[int] = deque()
        self._trail_end: Array | None = None
        self._line_length = 0.015 * arm.reach

        self._sliders = Sliders(client, sliders_at, arm.rig.extent) if sliders_at else None
        pb.configureDebugVisualizer(pb.COV_ENABLE_RENDERING, 1, physicsClientId=client)

    @property
    def is_open(self) -> bool:
        return bool(pb.isConnected(self._client))

    def moved_goal(self) -> Goal | None:
        return self._sliders.moved_goal() if self._sliders else None

    def show(self, moment: RenderState) -> None:
        try:
            self._scene.show(moment)
            self._extend_trail(self._scene.placed(moment.tool))
            if time.monotonic() >= self._text_due:
                self._text_due = time.monotonic() + TEXT_PERIOD
                self._text = pb.addUserDebugText(
                    moment.caption,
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
        self._scene.close()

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
