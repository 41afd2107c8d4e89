"""How the arm moves on its way: short, smooth, straight when asked, and the same every time."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import pg_arm
from pg_arm.evaluation.episodes import breaks_limits
from pg_arm_assets.cell import Cell
from pg_arm_deploy import Controller, Goal, PgArmError
from pg_arm_deploy.signals import Cause
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.kinematics.forward import Kinematics

DOWN = [1, 0, 0, 0]


@pytest.fixture(scope="module")
def policy(panda_pose):
    return panda_pose


class Servo:
    """A controller on unloaded servos that lag as PyBullet's do."""

    def __init__(self, policy, noise=0.0, seed=0):
        self.controller = Controller(policy)
        self.position = self.controller.home
        self.commands, self._noise, self._rng = [self.position], noise, np.random.default_rng(seed)

    def go(self, goal, ticks=60):
        """The tool's positions and rotations on the way."""
        path = []
        for _ in range(ticks):
            reading = self.position + self._rng.normal(0, self._noise, len(self.position))
            self.commands.append(self.controller.step(reading, *goal))
            for target in np.linspace(*self.commands[-2:], 9)[1:]:
                self.position = self.position + 0.1 * (target - self.position)
            path.append(self.position)
        points, quaternions = self.controller.forward_kinematics(path)
        return points, Rotation.from_quat(quaternions)

    def keeps_its_limits(self):
        first, *others = np.array(self.commands)[:, None]
        limits, jerk = self.controller.limits, self.controller.jerk_limit
        return not breaks_limits(first, np.array(others), limits, 30, jerk).any()


def off_line(points, start, end):
    way = np.subtract(end, start) / np.linalg.norm(np.subtract(end, start))
    return np.linalg.norm(np.cross(points - start, way), axis=1).max()


def test_moves_are_short_smooth_and_about_as_quick_as_ik_with_ruckig(policy):
    score = pg_arm.evaluate(policy, 32, span=0.8, workers=1)
    assert score.success >= 0.95 and score.collided == score.broke_limits == 0
    assert score.settling_seconds["p50"] < 1.15 * score.classical_seconds["p50"]
    assert score.jerk["p50"] < 160 and score.overshoot_mm["p50"] < 0.1


def test_a_free_descent_keeps_its_orientation_and_does_not_dip(policy):
    arm = Servo(policy)
    arm.go(Goal([0.5, 0.1, 0.3], DOWN))
    points, turns = arm.go(Goal([0.5, 0.1, 0.2], DOWN))
    assert points[:, 2].min() > 0.1999 and off_line(points, points[0], points[-1]) < 0.01
    assert np.degrees((turns * turns[0].inv()).magnitude()).max() < 2


def test_every_lap_takes_the_same_path_whatever_the_noise(policy):
    goals = [Goal([0.4, -0.2, 0.2], DOWN), Goal([0.6, 0.2, 0.4], DOWN), Goal([0.3, 0.3, 0.3], DOWN)]
    laps = []
    for seed, count in ((0, 8), (1, 2)):
        arm = Servo(policy, 2e-4, seed)
        laps += [np.vstack([arm.go(goal, 45)[0] for goal in goals]) for _ in range(count)][1:]
    assert np.linalg.norm(laps - laps[0], axis=2).max() < 0.005


@pytest.mark.parametrize("speed", [0, 0.1])
def test_a_straight_move_keeps_to_its_line_its_even_turn_and_its_speed(policy, speed):
    arm, start, end = Servo(policy), np.array([0.4, -0.1, 0.4]), np.array([0.55, 0.1, 0.25])
    arm.go(Goal(start, DOWN))
    whole = Rotation.from_rotvec([0.2, 0.3, 0.8])
    turned = (whole * Rotation.from_quat(DOWN)).as_quat()
    points, turns = arm.go(Goal(end, turned, straight=True, tool_speed=speed), 105)
    assert off_line(points, start, end) < 0.001 and np.linalg.norm(points[-1] - end) < 1e-4
    share = np.linalg.norm(points - start, axis=1) / np.linalg.norm(end - start)
    even = Rotation.from_rotvec(np.outer(share, whole.as_rotvec())) * Rotation.from_quat(DOWN)
    assert np.degrees((turns * even.inv()).magnitude()).max() < 0.5
    fastest = 30 * np.linalg.norm(np.diff(points, axis=0), axis=1).max()
    assert fastest == pytest.approx(speed, rel=0.01) if speed else fastest > 0.3
    assert arm.keeps_its_limits()


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        ([0.55, 0.1, -0.1], Cause.COLLISION),
        ([1.2, 0, 0.3], Cause.SINGULARITY),
    ],
)
def test_a_line_that_cannot_be_followed_ends_on_the_line_with_its_cause(policy, end, cause):
    arm, start = Servo(policy), np.array([0.5, 0, 0.3])
    arm.go(Goal(start, DOWN))
    points, _ = arm.go(Goal(end, DOWN, straight=True), 150)
    assert off_line(points, start, end) < 0.002 and np.linalg.norm(points[-1] - start) > 0.15
    assert arm.controller.signals.blocked == 1 and arm.controller.signals.cause == cause
    assert not np.ptp(arm.commands[-10:], axis=0).any() and arm.keeps_its_limits()


def test_braking_from_a_straight_move_stays_near_its_line(policy):
    arm, start, end = Servo(policy), [0.4, -0.2, 0.4], [0.55, 0.2, 0.25]
    arm.go(Goal(start, DOWN))
    arm.go(Goal(end, DOWN, straight=True), 10)
    arm.commands += list(path := arm.controller.braking_path()[:, 0])
    assert off_line(arm.controller.forward_kinematics(path)[0], start, end) < 0.002
    assert len(path) > 4 and arm.keeps_its_limits()


def test_joint_angles_are_a_goal(policy):
    arm = Servo(policy)
    joints = arm.position + np.array([0.8, 0.3, -0.8, -0.2, 0.5, 0, 1])
    arm.go(Goal(goal_joints=joints))
    assert arm.position == pytest.approx(joints, abs=1e-4)
    with pytest.raises(PgArmError, match="'panda_joint1' is asked to go to 4"):
        arm.go(Goal(goal_joints=[4, *joints[1:]]))
    with pytest.raises(PgArmError, match="either a position or joint angles"):
        arm.go(Goal([0.4, 0, 0.3], DOWN, goal_joints=joints))


def test_forward_kinematics_are_the_arms(policy):
    arm = load_arm("panda")
    positions = np.random.default_rng(0).uniform(arm.limits.lower, arm.limits.upper, (50, 7))
    expected = Kinematics.of(arm.description).forward(positions)
    points, quaternions = Controller(policy).forward_kinematics(positions)
    assert points == pytest.approx(expected.tool_position[:, :, 0], abs=1e-5)
    matrices = Rotation.from_quat(quaternions).as_matrix()
    assert matrices == pytest.approx(expected.tool_rotation, abs=1e-5)


def test_a_stated_jerk_limit_is_kept():
    cell = Cell(jerk_limits={"waist": 30.0})
    settings = pg_arm.TrainSettings(robot="desk4", cell=cell, steps=15_000, out="run", workers=1)
    arm = Servo(pg_arm.train(settings, quiet=True).policy)
    arm.go(Goal([-0.1, 0.3, 0.2]), 90)
    jerk = np.abs(np.diff(arm.commands, 3, axis=0))[:, 0].max() * 30**3
    assert 10 < jerk <= arm.controller.jerk_limit[0] == 30
    assert arm.controller.signals.error < 1e-3
