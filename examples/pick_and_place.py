"""The Panda picks a cube off the table, and puts it down somewhere else.

    pg-arm train --task pose --out panda-pose
    python examples/pick_and_place.py panda-pose --cubes 100

Nothing ties the cube to the hand: the fingers hold it by friction. The simulation runs as fast as
it can. To drive a real arm, hand `run_loop` its driver, and the same program.
"""

import contextlib
import sys
from typing import NamedTuple

import numpy as np
import tyro
from scipy.spatial.transform import Rotation

from pg_arm.runs.stored_arm import arm_of
from pg_arm_deploy import Controller, PgArmError, Waypoint, run_loop
from pg_arm_envs.settings import Simulator
from pg_arm_envs.sim.driver import SimulatedDriver
from pg_arm_envs.sim.grasping.box import Box

SIDE = 0.04  # m
TABLE_AREA = ((0.35, -0.3), (0.65, 0.3))  # m; the corners between which cubes lie and go
HOVER = 0.12  # m above a cube's centre, from where the hand comes straight down
GRASP = 0.008  # m above it, which keeps the fingertips outside the guard's margin from the table
PLACED_WITHIN, TURNED_WITHIN = 0.005, np.radians(5)


class Spot(NamedTuple):
    """Where a cube rests on the table, and its turn about the vertical [rad]."""

    x: float
    y: float
    yaw: float

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Spot":
        return cls(*rng.uniform(*TABLE_AREA), rng.uniform(-np.pi / 4, np.pi / 4))

    def cube(self) -> Box:
        turn = Rotation.from_euler("z", self.yaw).as_quat()
        return Box((self.x, self.y, SIDE / 2), turn, size=(SIDE, SIDE, SIDE))

    def hand(self, height: float, **how) -> Waypoint:
        """Pointing down, `height` above the cube's centre."""
        down = Rotation.from_euler("xz", [np.pi, self.yaw]).as_quat()
        return Waypoint((self.x, self.y, SIDE / 2 + height), down, **how)


def program(pick: Spot, place: Spot) -> list[Waypoint]:
    return [
        pick.hand(HOVER, gripper=1, wait=0),
        pick.hand(GRASP, straight=True, tool_speed=0.25, gripper=0, wait=0.5),
        pick.hand(HOVER, straight=True, blend=0.03),
        place.hand(HOVER, straight=True),
        place.hand(GRASP + 0.001, straight=True, tool_speed=0.25, gripper=1, wait=0.5),
        place.hand(HOVER, straight=True, blend=0.03),
        Waypoint(joints="home"),
    ]


def move_cube(controller: Controller, simulator: Simulator, pick: Spot, place: Spot) -> str | None:
    """Returns what went wrong, if anything did."""
    arm, wanted = arm_of(controller.file), place.cube()
    driver = SimulatedDriver(arm, simulator, boxes=[pick.cube()], real_time=False)
    with contextlib.closing(driver):
        try:
            report = run_loop(controller, driver, *program(pick, place))
        except PgArmError as refusal:
            return str(refusal)
        (cube,) = driver.boxes
    if report.ending == "interrupted":
        raise KeyboardInterrupt
    if report.cause or report.status != "reached":
        return report.cause or report.reason
    miss = np.linalg.norm(np.subtract(cube.position, wanted.position))
    turn = (
        Rotation.from_quat(cube.orientation) * Rotation.from_quat(wanted.orientation).inv()
    ).magnitude()
    if miss > PLACED_WITHIN or turn > TURNED_WITHIN:
        return f"The cube lies {1e3 * miss:.1f} mm and {np.degrees(turn):.1f}° from its place."
    return None


def main(policy: str, /, cubes: int = 1, seed: int = 0, simulator: Simulator = "pybullet") -> int:
    """Move random cubes to random places, and count those that end within 5 mm and 5°.

    Args:
        policy: A run or an .onnx file for the Panda and the task pose.
    """
    controller, rng, placed = Controller(policy), np.random.default_rng(seed), 0
    for number in range(1, cubes + 1):
        problem = move_cube(controller, simulator, Spot.drawn(rng), Spot.drawn(rng))
        placed += problem is None
        print(f"Cube {number}: {problem or 'placed.'}", flush=True)
    print(f"{placed} of {cubes} placed.")
    return int(placed < cubes)


if __name__ == "__main__":
    sys.exit(tyro.cli(main))
