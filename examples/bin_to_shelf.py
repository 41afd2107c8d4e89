"""The Panda takes a part out of a bin and stands it on a shelf. This makes the README's picture.

    pg-arm train --task scene --out panda-scene
    python examples/bin_to_shelf.py panda-scene --video bin_to_shelf.gif

The policy has never seen this cell. It is given the shapes, and finds its own way into the bin and
from there to the shelf. The fingers hold the part by friction alone.
"""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import tyro
from scipy.spatial.transform import Rotation

from pg_arm.runs.stored_arm import arm_of
from pg_arm_deploy import Controller, PgArmError, Scene, Shape, Waypoint, run_loop
from pg_arm_deploy.base.files import require_writable
from pg_arm_envs.build.load import load_visuals
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.driver import SimulatedDriver
from pg_arm_envs.sim.grasping.box import Box
from pg_arm_envs.sim.grasping.fingers import with_fingers
from pg_arm_envs.view.camera import Camera
from pg_arm_envs.view.render_scene import Viewpoint
from pg_arm_envs.view.render_state import RenderState
from pg_arm_envs.view.video import ENCODINGS, write_video

PART = (0.12, 0.04, 0.04)  # m; it lies in the bin, and stands on the shelf
IN_BIN, ON_SHELF = np.array([0.5, -0.2, 0.03]), np.array([0.28, 0.7, 0.51])
_, INWARDS, UP = np.eye(3)
DOWN = (1, 0, 0, 0)  # The hand points down into the bin, and level into the shelf.
LEVEL = Rotation.align_vectors([INWARDS, UP], [(0, 0, 1), (1, 0, 0)])[0].as_quat()
PLACED_WITHIN = 0.005  # m

FIXTURES = {
    "bench": Shape.box((1.1, 1.45, 0.04), (0.25, 0.23, -0.02)),
    "bin floor": Shape.box((0.34, 0.36, 0.01), (0.5, -0.2, 0.005)),
    "bin back": Shape.box((0.01, 0.36, 0.1), (0.325, -0.2, 0.05)),
    "bin front": Shape.box((0.01, 0.36, 0.1), (0.675, -0.2, 0.05)),
    "bin left": Shape.box((0.36, 0.01, 0.1), (0.5, -0.385, 0.05)),
    "bin right": Shape.box((0.36, 0.01, 0.1), (0.5, -0.015, 0.05)),
    "shelf left": Shape.box((0.02, 0.22, 0.74), (0.0, 0.77, 0.37)),
    "shelf right": Shape.box((0.02, 0.22, 0.74), (0.64, 0.77, 0.37)),
    "shelf back": Shape.box((0.66, 0.01, 0.74), (0.32, 0.885, 0.37)),
    "shelf board": Shape.box((0.62, 0.22, 0.02), (0.32, 0.77, 0.44)),
    "shelf top": Shape.box((0.66, 0.23, 0.02), (0.32, 0.775, 0.75)),
    "can 1": Shape.cylinder(0.035, 0.13, (0.48, 0.72, 0.515)),
    "can 2": Shape.cylinder(0.035, 0.13, (0.09, 0.73, 0.515)),
}
PROGRAM = [
    Waypoint(IN_BIN + 0.07 * UP, DOWN, gripper=1, wait=0),
    Waypoint(IN_BIN, DOWN, straight=True, gripper=0, wait=0.5, pick_up="part"),
    Waypoint(IN_BIN + 0.05 * UP, DOWN, straight=True, blend=0.02),
    Waypoint(ON_SHELF + 0.03 * UP, LEVEL, speed=0.5),  # Any faster, and the part slips.
    Waypoint(ON_SHELF + 0.001 * UP, LEVEL, straight=True, gripper=1, wait=0.5, put_down=True),
    Waypoint(ON_SHELF - 0.09 * INWARDS, LEVEL, straight=True, blend=0.02),
    Waypoint(joints="home"),
]

COLOURS = {
    "bench": (0.9, 0.9, 0.88, 1),
    "bin": (1, 0.8, 0.2, 1),
    "shelf": (0.9, 0.74, 0.56, 1),
    "can": (0.4, 0.72, 0.5, 1),
    "part": (1, 0.25, 0.15, 1),
}
VIEWPOINT = Viewpoint(focus=(0.3, 0.15, 0.27), distance=1.55, yaw=58, pitch=-22)
TICKS_A_FRAME = 2


class RecordingDriver(SimulatedDriver):
    """Notes the joints, the fingers and the part at every tick."""

    def __init__(self, arm: Arm) -> None:
        super().__init__(arm, boxes=[Box(IN_BIN, size=PART)], real_time=False)
        self.ticks: list[tuple[np.ndarray, Box]] = []

    def send(self, target: np.ndarray) -> None:
        super().send(target)
        self.ticks.append((np.append(self.read().position, self.fingers), self.boxes[0]))


def frames(arm: Arm, ticks: list[tuple[np.ndarray, Box]]) -> Iterator[np.ndarray]:
    visuals = load_visuals(arm, moving_fingers=True)
    arm = replace(arm, rig=replace(arm.rig, obstacles=[]))  # A table would hide the bench.
    with contextlib.closing(Camera(with_fingers(arm), visuals, VIEWPOINT, 2)) as camera:
        for joints, part in ticks:
            scene = Scene(FIXTURES | {"part": Shape.box(PART, part.position, part.orientation)})
            colours = [COLOURS[name.split()[0]] for name in scene.row_names()]
            state = RenderState(joints, np.zeros(3), {}, "", shapes=scene.rows(), colours=colours)
            yield camera.picture(state)


def main(policy: str, /, video: str | None = None) -> None:
    """Move the part, and say where it ends.

    Args:
        policy: A run or an .onnx file for the Panda and the task scene.
        video: Also write this .gif or .mp4, at true speed.
    """
    path, controller = video and require_writable(video, *ENCODINGS), Controller(policy)
    arm, scene = arm_of(controller.file), Scene(FIXTURES).added("part", Shape.box(PART, IN_BIN))
    with contextlib.closing(RecordingDriver(arm)) as driver:
        report = run_loop(controller, driver, *PROGRAM, scene=scene)
    if report.cause or report.status != "reached":
        raise PgArmError(report.cause or report.reason)
    miss, hz = np.linalg.norm(driver.ticks[-1][1].position - ON_SHELF), controller.control_hz
    outcome = f"After {len(driver.ticks) / hz:.1f} s, the part is {1e3 * miss:.1f} mm off."
    if miss > PLACED_WITHIN:
        raise PgArmError(outcome)
    print(outcome)
    if path:
        write_video(path, frames(arm, driver.ticks[::TICKS_A_FRAME]), hz / TICKS_A_FRAME)


if __name__ == "__main__":
    try:
        tyro.cli(main)
    except PgArmError as error:
        sys.exit(f"error: {error}")
