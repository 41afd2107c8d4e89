import dataclasses
import json
import time

import numpy as np
import pytest

import pg_arm
from drivers import ModelArm, limit_shares
from pg_arm_deploy import JointLimits, PgArmError, Reading, check_driver, identify
from pg_arm_deploy.measuring.servo_fit import encoder_step
from pg_arm_envs.settings import NO_DISTURBANCES
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.plant import Plant

COUNT = 2 * np.pi / 4096


class Hidden:
    """An arm in PyBullet, whose disturbances the driver does not state."""

    def __init__(self, arm, start=None, **values):
        ranges = {name: (value, value) for name, value in values.items()}
        self.joint_names, self.rng = arm.description.joint_names, np.random.default_rng(0)
        self.plant = Plant(arm, 1, Physics(30), dataclasses.replace(NO_DISTURBANCES, **ranges))
        self.plant.place(slice(None), np.array([arm.home if start is None else start]), self.rng)
        self.collided, self.sent = False, []

    def read(self):
        return Reading(self.plant.reading[0].copy(), time.monotonic())

    def send(self, target):
        self.sent.append(target)
        self.collided |= self.plant.follow(target[None], None, self.rng)[0]


def test_hidden_settings_are_found_and_written_for_training(controller, desk, clock):
    hidden = {"delay_ms": 70, "gain": 0.07, "noise": 8e-4, "resolution": COUNT}
    arm = Hidden(desk, **hidden, dead_band=3 * COUNT, backlash=0.0174, sag=0.03)
    found = identify(controller, arm, "servos.toml")
    for joint in found.joints:
        assert joint.delay_ms == pytest.approx(70, abs=10)
        assert (joint.gain, joint.noise) == pytest.approx((0.07, 8e-4), rel=0.25)
        assert joint.resolution == pytest.approx(COUNT, rel=1e-3)
        assert joint.dead_band == pytest.approx(3 * COUNT + 0.0174 / 2, rel=0.25)
    trained_for = pg_arm.load_settings("servos.toml").sim.disturbances
    for name, value in hidden.items():
        low, high = getattr(trained_for, name)
        assert 0.6 * value < low <= 1.001 * value and 0.999 * value <= high < 1.5 * value
    assert not arm.collided and np.abs(np.array(arm.sent) - desk.home).max() < 0.11

    with pytest.raises(PgArmError, match="exists already"):
        identify(controller, unused := ModelArm(controller), "servos.toml")
    assert not unused.sent


class Fast(ModelArm):
    default_speed, servo_hz = 0.25, 120

    def __init__(self, controller):
        super().__init__(controller, delay=0.025)
        self.limits = {name: JointLimits(acceleration=1.5) for name in controller.joint_names}


def test_the_command_finds_no_flaw_in_a_good_servo(trained, clock, cli):
    status, output, _ = cli("identify", trained.folder, "--driver", "drivers:ModelArm", "--json")
    ranges = json.loads(output)["disturbances"]
    assert status == 0 and ranges["dead_band"] == ranges["resolution"] == [0, 0]
    assert ranges["delay_ms"][1] < 20


def test_small_moves_keep_the_drivers_limits_and_its_default_speed(controller, clock):
    arm = Fast(controller)
    assert check_driver(controller, arm, move=True)[-1].passed
    at_ticks = arm.sent[3::4]
    assert limit_shares(controller, arm.first, at_ticks, 30)[0] <= 0.25
    assert np.abs(np.diff(at_ticks, 2, axis=0)).max() * 30**2 <= 1.5


def lowered(controller, clearance):
    """A pose whose second joint has brought the arm this near to the table, past the margin."""
    poses = np.linspace([0, 1, -0.05, -0.05], [0, 1.9, -0.05, -0.05], 400)
    for _ in range(10):
        controller.step(poses, goal_position=controller.forward_kinematics(poses)[0])
    return poses[np.argmax(controller.signals.gap < clearance)]


def test_no_move_goes_where_the_guard_forbids(controller, desk, clock):
    near = lowered(controller, 0.015)
    controller.reset()
    arm = Hidden(desk, near)
    arm.resolution = 0.002  # which makes the moves long enough to hit the table
    with pytest.raises(PgArmError, match="no way"):
        identify(controller, inside := Hidden(desk, near + 0.045 * np.eye(4)[1]))
    assert not inside.sent
    assert check_driver(controller, arm, move=True)[-1].passed and not arm.collided
    lowest = controller.forward_kinematics(np.array(arm.sent))[0][:, 2].min()
    assert lowest > controller.forward_kinematics(near)[0][2] - 0.015


def test_a_jammed_joint_ends_it_with_no_file(controller, clock, tmp_path):
    arm = ModelArm(controller)
    arm.jammed[0] = True
    with pytest.raises(PgArmError, match=r"'waist' moved -?0.00 times"):
        identify(controller, arm, "servos.toml")
    assert not list(tmp_path.iterdir()) and arm.sent[-1] == pytest.approx(arm.first, abs=0.01)


def test_a_runaway_is_halted(controller, clock):
    arm = ModelArm(controller)
    arm.on_send = lambda count: setattr(arm, "sag", 0.5 * (count > 20))
    with pytest.raises(PgArmError, match="far from where it is sent"):
        identify(controller, arm)
    assert arm.halts == 1 and len(arm.sent) < 25


def test_a_file_of_format_1_is_refused_before_anything_moves(released, clock):
    for examine in (identify, lambda *both: check_driver(*both, move=True)):
        with pytest.raises(PgArmError, match="pg-arm export RUN"):
            examine(released, arm := ModelArm(released))
        assert not arm.sent
    assert check_driver(released, arm)[-1].passed


@pytest.mark.parametrize("step", [COUNT, 1e-4, 0.005])
def test_an_encoders_step_is_found_from_sparse_readings(step):
    counts = np.cumsum(np.random.default_rng(0).integers(2, 12, 60))
    assert encoder_step(np.float32(0.3 + step * counts)) == pytest.approx(step, rel=1e-3)
    assert encoder_step(np.random.default_rng(0).normal(0, step, 200)) == 0
