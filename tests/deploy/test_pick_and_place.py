"""The simulated grippers, and the example in which the Panda moves a cube with one."""

import contextlib
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from pg_arm.runs.stored_arm import arm_of
from pg_arm_deploy import Controller, Shape, run_loop
from pg_arm_envs.sim.driver import SimulatedDriver
from pg_arm_envs.sim.grasping.box import Box

EXAMPLE = Path(__file__).parents[2] / "examples" / "pick_and_place.py"
example = SimpleNamespace(**runpy.run_path(str(EXAMPLE)))
SPOT = example.Spot(0.5, 0.1, 0.3)
both_simulators = pytest.mark.parametrize("simulator", ["pybullet", "mujoco"])


@pytest.fixture(scope="module")
def panda(panda_pose):
    return Controller(panda_pose)


def test_the_example_places_its_cubes(panda, capsys):
    assert example.main(str(panda.file.path), cubes=2) == 0
    assert capsys.readouterr().out.endswith("2 of 2 placed.\n")


@both_simulators
@pytest.mark.parametrize(("opening", "mass", "held"), [(0, 0.05, 1), (0.7, 0.05, 0), (0, 9, 0)])
def test_only_closed_fingers_lift_a_box_and_only_a_light_one(panda, simulator, opening, mass, held):
    box = Box(SPOT.cube().position, SPOT.cube().orientation, mass=mass)
    grasp = SPOT.hand(example.GRASP, straight=True, gripper=opening, wait=0.5)
    program = SPOT.hand(0.1), grasp, SPOT.hand(0.1, straight=True, wait=1)
    driver = SimulatedDriver(arm_of(panda.file), simulator, boxes=[box], real_time=False)
    with contextlib.closing(driver):
        report = run_loop(panda, driver, *program)
        lift = driver.boxes[0].position - np.array(box.position)
    assert report.cause is None
    assert lift[2] == pytest.approx(held * (0.1 - example.GRASP), abs=0.002)


@both_simulators
def test_an_arm_with_fingers_still_reports_a_collision(panda, simulator):
    with contextlib.closing(SimulatedDriver(arm_of(panda.file), simulator)) as driver:
        for opening in (0, 1):
            driver.gripper(opening)
            for _ in range(20):
                driver.send(panda.home)
        assert not driver.collided
        ball = Shape.sphere(0.06, panda.forward_kinematics(panda.home)[0])
        driver.show_scene(ball.rows, np.zeros(11))
        driver.send(panda.home)
        assert driver.read().fault
