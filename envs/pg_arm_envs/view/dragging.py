"""Dragging a scene's shapes with the mouse."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.scene.distances import signed_distances
from pg_arm_deploy.shape_rows import CENTRE, KIND
from pg_arm_envs.sim.bullet.client import pb

BUTTON_EVENT, LEFT_BUTTON = 2, 0  # in PyBullet's mouse events
CAMERA_KEYS = (pb.B3G_CONTROL, pb.B3G_ALT)  # with one of these, a drag turns the camera
TRACE_STEPS, HIT = 100, 0.002  # m from a shape, at which the pointer's ray has met it


class Drag(NamedTuple):
    """Where the user wants the centre of the shape in `row`, in the root frame (3,) [m]."""

    row: int
    centre: Array


class Dragging:
    """A shape stays under the pointer, and in the plane that faces the camera.

    PyBullet reports the camera of client 0, whichever is asked for. So shapes can be dragged only
    in a window that was opened while the process had no other world.

    Args:
        upright: Turns the root frame into the frame of the window's world.
    """

    def __init__(self, client: int, upright: Rotation) -> None:
        self._client, self._upright = client, upright
        self._held: tuple[Drag, Array] | None = None  # as it was at first, and where it was gripped

    def dragged(self, shapes: Array) -> Drag | None:
        """What the mouse has done to `shapes` (count, 11) since the last call."""
        if self._client != 0:
            return None
        drag = None
        for kind, x, y, button, state in pb.getMouseEvents(physicsClientId=self._client):
            is_click = kind == BUTTON_EVENT and button == LEFT_BUTTON
            if is_click and state & pb.KEY_WAS_TRIGGERED:
                keys = pb.getKeyboardEvents(physicsClientId=self._client)
                turns_camera = any(keys.get(key, 0) & pb.KEY_IS_DOWN for key in CAMERA_KEYS)
                self._held = None if turns_camera else _first_hit(shapes, *self._ray(x, y)[:2])
            elif self._held:
                ((row, centre), grip), (eye, along, forward) = self._held, self._ray(x, y)
                pointed_at = eye + along * ((grip - eye) @ forward) / (along @ forward)
                drag = Drag(row, centre + pointed_at - grip)
            if is_click and state & pb.KEY_WAS_RELEASED:
                self._held = None
        return drag

    def _ray(self, x: float, y: float) -> Array:
        """The camera's place, and unit vectors towards a pixel and ahead; in the root frame."""
        width, height, view, lens, *_ = pb.getDebugVisualizerCamera()
        camera, lens = np.linalg.inv(np.reshape(view, (4, 4))), np.reshape(lens, (4, 4))
        aim = np.array([(2 * x / width - 1) / lens[0, 0], (1 - 2 * y / height) / lens[1, 1], -1])
        along = aim / np.linalg.norm(aim) @ camera[:3, :3]
        return np.asarray(self._upright.apply([camera[3, :3], along, -camera[2, :3]], inverse=True))


def _first_hit(shapes: Array, eye: Array, along: Array) -> tuple[Drag, Array] | None:
    """By sphere tracing: a ray can always advance by its distance from the nearest shape."""
    used, point = np.flatnonzero(shapes[:, KIND]), eye
    for _ in range(TRACE_STEPS if len(used) else 0):
        distances = signed_distances(shapes[used], point[None])[:, 0]
        if distances.min() < HIT:
            row = int(used[distances.argmin()])
            return Drag(row, shapes[row, CENTRE].copy()), point
        point = point + distances.min() * along
    return None
