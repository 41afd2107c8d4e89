"""A scene file as C."""

import subprocess
from pathlib import Path

import numpy as np

import pg_arm
from pg_arm_deploy import Controller

EXAMPLE = Path(__file__).parents[2] / "examples/main.c"


def test_the_example_reaches_a_point_in_any_orientation(trained_for):
    controller = Controller(trained_for("scene"))
    goal = controller.forward_kinematics(controller.home + 0.3)[0]
    pg_arm.export(trained_for("scene"), "generated", format="c")
    flags = ("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-Igenerated")
    subprocess.run(["cc", *flags, EXAMPLE, "generated/policy.c", "-lm", "-o", "reach"], check=True)
    lines = subprocess.check_output(["./reach", *map(str, goal)], text=True).splitlines()
    reached = controller.forward_kinematics(np.loadtxt(lines[1:])[-1])[0]
    assert np.linalg.norm(reached - goal) < controller.tolerance
