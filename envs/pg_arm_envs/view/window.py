"""An arm in the PyBullet GUI, with its scene, the goal, the tool's trail, the error and sliders."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator, Sequence

from scipy.spatial.transform import Rotation

from pg_arm_assets.description import VisualMesh
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.client import pb, silenced
from pg_arm_envs.tasks.protocol import Goal
from pg_arm_envs.view.dragging import Drag, Dragging
from pg_arm_envs.view.render_scene import LIGHT_DIRECTION, RenderScene, Viewpoint
from pg_arm_envs.view.render_state import RenderState
from pg_arm_envs.view.sliders import Sliders
from pg_arm_envs.view.trail import Trail

NEARER = 0.85  # than the camera, as the window's lens is wider
LABEL_PLACE = (-0.9, 0, 1.0)  # reaches to the right of, behind and above what the camera looks at
UNWANTED = (
    pb.COV_ENABLE_RGB_BUFFER_PREVIEW,
    pb.COV_ENABLE_DEPTH_BUFFER_PREVIEW,
    pb.COV_ENABLE_SEGMENTATION_MARK_PREVIEW,
    pb.COV_ENABLE_MOUSE_PICKING,
    pb.COV_ENABLE_SHADOWS,
)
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
    def __init__(self, arm: Arm, visuals: Sequence[VisualMesh]) -> None:
        self._scene = scene = RenderScene(arm, visuals, window=True)
        self._client = client = scene.world.client
        for feature in UNWANTED:
            pb.configureDebugVisualizer(feature, 0, physicsClientId=client)
        pb.configureDebugVisualizer(lightPosition=LIGHT_DIRECTION, physicsClientId=client)
        focus, distance, yaw, pitch = Viewpoint.of(arm)
        pb.resetDebugVisualizerCamera(NEARER * distance, yaw, pitch, scene.placed(focus), client)
        offset = Rotation.from_euler("z", yaw, degrees=True).apply(LABEL_PLACE)
        self._label_at = scene.placed(focus) + arm.reach * offset
        self._label, self._caption = -1, ""
        self._trail, self._dragging = Trail(client, arm.reach), Dragging(client, scene.upright)
        self._sliders: Sliders | None = None
        self._set_drawing(True)

    @property
    def is_open(self) -> bool:
        return bool(pb.isConnected(self._client))

    def add_sliders(self, goal: Goal) -> None:
        """They begin at `goal`, which has no batch axis."""
        with self._unless_closed():
            self._sliders = Sliders(self._client, goal, self._scene.world.workcell.extent)

    def moved_goal(self) -> Goal | None:
        """What the sliders say, if they have moved since the last call."""
        with self._unless_closed():
            return self._sliders.moved_goal() if self._sliders else None
        return None

    def dragged(self, shapes: Array) -> Drag | None:
        """What the mouse has done to `shapes` (count, 11) since the last call."""
        with self._unless_closed():
            return self._dragging.dragged(shapes)
        return None

    def show(self, *states: RenderState) -> None:
        """Draw the last of `states`, with the trail through all of them.

        The window draws on a thread of its own, whenever it likes, and each new line, label or body
        waits for a frame. So drawing is suspended, or a frame would show a tick half made.
        """
        with self._unless_closed():
            self._set_drawing(False)
            self._set_drawing(False)  # The first may be answered as a frame begins; this waits.
            for state in states:
                if state.has_jumped:
                    self._trail.clear()
                self._trail.extend(self._scene.placed(state.tool))
            self._scene.show(states[-1])
            self._write(states[-1].caption)
            self._set_drawing(True)

    def close(self) -> None:
        self._scene.close()

    def _set_drawing(self, is_on: bool) -> None:
        pb.configureDebugVisualizer(pb.COV_ENABLE_RENDERING, is_on, physicsClientId=self._client)

    def _write(self, caption: str) -> None:
        if caption != self._caption:
            self._caption = caption
            self._label = pb.addUserDebugText(
                caption,
                self._label_at,
                textColorRGB=(0.1, 0.1, 0.1),
                textSize=1.4,
                replaceItemUniqueId=self._label,
                physicsClientId=self._client,
            )

    @contextlib.contextmanager
    def _unless_closed(self) -> Iterator[None]:
        try:
            yield
        except pb.error:
            if self.is_open:
                raise
