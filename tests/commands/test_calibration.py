import contextlib
import io
from pathlib import Path

import numpy as np
import pytest
import torch

import pg_arm
from drivers import RELEASED, ModelArm
from pg_arm.calibrating.fit import Fitter
from pg_arm.calibrating.stored_actor import StoredActor
from pg_arm.calibrating.touches import read_touches
from pg_arm.exporting.arm import export_arm
from pg_arm.exporting.graphs import Deployed, observation_parts
from pg_arm.learning.normalise import RunningMeanStd
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy import Controller, PgArmError, PolicyFile
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.env.closed_loop import ClosedLoop
from pg_arm_envs.kinematics.forward import Kinematics

ZEROS, SHIFT = np.radians([1.5, -2, 1.2, 0]), np.array([0.004, -0.003, 0.006])


def tip(arm, true_angles, shift=SHIFT):
    state = Kinematics.of(arm.description).forward(true_angles)
    return state.tool_position[:, :, 0] + state.tool_rotation @ shift


def poses(arm, count, seed=0):
    middle, size = (arm.limits.upper + arm.limits.lower) / 2, arm.limits.upper - arm.limits.lower
    return middle + size * np.random.default_rng(seed).uniform(-0.3, 0.3, (count, len(size)))


def table(arm, readings, points=None, path="poses.csv"):
    names = arm.description.joint_names + ([] if points is None else ["x", "y", "z"])
    rows = readings if points is None else np.hstack([readings, points])
    np.savetxt(path, rows, "%.6f", ",", header=",".join(names), comments="")
    return path


def observation_width(arm):
    return max(part.stop for part in observation_parts(arm, pg_arm.TrainSettings()).values())


def touched(arm, count=12):
    true = poses(arm, count)
    return true - ZEROS, tip(arm, true) + np.random.default_rng(1).normal(0, 3e-4, (count, 3))


@pytest.fixture(scope="module")
def calibration(trained, desk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibrated")
    touches = table(desk, *touched(desk), folder / "poses.csv")
    return pg_arm.calibrate(trained.policy, touches, folder / "calibrated.onnx")


def test_the_zeros_are_found_and_the_last_is_left_to_the_tool_offset(calibration):
    *found, last = calibration.zeros
    assert [each.value for each in found] == pytest.approx(ZEROS[:3], abs=np.radians(0.2))
    assert (last.value, last.error) == (0, None) and "not determined" in calibration.in_words()
    assert [each.value for each in calibration.tool_shift] == pytest.approx(SHIFT, abs=5e-4)
    assert calibration.before_mm[0] > 6 and 0.3 < calibration.held_out_mm[0] < 1


def test_the_new_file_brings_the_true_tool_to_the_goal(calibration, trained, desk):
    true_goals = 0.5 * poses(desk, 8, seed=2) + 0.5 * desk.home
    goals, misses = tip(desk, true_goals), []
    for policy in (trained.policy, calibration.policy):
        controller, readings = Controller(policy), np.tile(desk.home, (8, 1))
        for _ in range(120):
            readings = controller.step(readings, goals)
        misses.append(np.median(np.linalg.norm(tip(desk, readings + ZEROS) - goals, axis=1)))
    assert misses[0] > 6e-3 and misses[1] < 1e-3


def test_its_limits_and_its_guard_hold_for_the_true_arm(calibration, desk):
    controller, zeros = Controller(calibration.policy), [each.value for each in calibration.zeros]
    for offset in (0, np.array(zeros)):
        assert np.all(controller.limits.lower + offset >= desk.limits.lower - 1e-9)
        assert np.all(controller.limits.upper + offset <= desk.limits.upper + 1e-9)

    class Miszeroed:
        control_hz, reset = controller.control_hz, controller.reset

        def step(self, true, **goal):
            return controller.step(true - ZEROS, **goal) + ZEROS

    low = np.array([[x, 0.1, z] for x in (0.2, 0.3) for z in (0.0, 0.02, 0.04)], "f")
    with contextlib.closing(ClosedLoop(Miszeroed(), desk, len(low))) as true_arms:
        true_arms.begin(np.tile(desk.home, (len(low), 1)), np.random.default_rng(0))
        ticks = [true_arms.tick({"goal_position": low}) for _ in range(90)]
    assert not np.any([tick.collided for tick in ticks])
    assert tip(desk, ticks[-1].position)[:, 2].min() < 0.045


def test_it_is_still_known_as_the_arm_that_it_was_made_for(calibration):
    assert pg_arm.evaluate(calibration.policy, 2, robot=RobotSettings(robot="desk4")).episodes == 2


def test_it_is_scored_and_keeps_the_very_network(calibration, trained, desk):
    score = pg_arm.evaluate(calibration.policy, 12, workers=1, span=0.7)
    assert score.success > 0.8 and score.collided == score.broke_limits == 0
    old, new = (StoredActor(PolicyFile(each)) for each in (trained.policy, calibration.policy))
    seen = torch.randn(5, observation_width(desk))
    assert torch.equal(old(seen), new(seen))


def test_a_network_keeps_its_normalisation(desk, tmp_path):
    settings, width = pg_arm.TrainSettings(), observation_width(desk)
    stats, rng = RunningMeanStd.empty((width,)), np.random.default_rng(0)
    stats.add(rng.normal(1, 3, (50, width)))
    actor = Deployed(torch.nn.Linear(width, 4), stats.normaliser())
    with torch.no_grad():
        export_arm(actor, desk, settings, {"algo": "ppo", "seed": 0, "steps": 0}, Path("a.onnx"))
        pg_arm.calibrate("a.onnx", table(desk, *touched(desk)), "b.onnx")
        seen = 30 * torch.randn(5, width)
        assert torch.allclose(StoredActor(PolicyFile("b.onnx"))(seen), actor(seen), atol=1e-4)


def test_one_fixed_point_gives_all_but_the_first_and_last_zeros():
    arm, point = load_arm("iiwa"), np.array([0.4, 0.2, 0.5])
    true, zeros = 0.7 * poses(arm, 20), np.radians([1, -2, 1.5, 1, -1, 2, 0])
    for _ in range(100):
        jacobian = Kinematics.of(arm.description).forward(true).jacobian
        step = (np.linalg.pinv(jacobian, 1e-2) @ (point - tip(arm, true))[:, :, None])[:, :, 0]
        true = np.clip(true + step.clip(-0.1, 0.1), arm.limits.lower, arm.limits.upper)
    true = true[np.linalg.norm(tip(arm, true) - point, axis=1) < 1e-5]
    fit = Fitter.of(arm).determined(read_touches(table(arm, true - zeros), arm))
    assert fit.free[:7].tolist() == [False, *5 * [True], False]
    assert fit.values[:10] == pytest.approx([0, *zeros[1:], *SHIFT], abs=2e-4)


def spoiled(row, column, change):
    def spoil(readings, points):
        both = np.hstack([readings, points])
        both[row, column] = change(both[row, column])
        return both[:, :4], both[:, 4:]

    return spoil


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda q, p: (np.degrees(q), p), "radians"),
        (lambda q, p: (q, 1e3 * p), "metres"),
        (lambda q, p: (q[[0, 1, 2] * 4], p[[0, 1, 2] * 4]), "3 different poses"),
        (spoiled(4, 5, lambda y: y + 0.01), "not with pose 5"),
        (spoiled(slice(None), 0, np.negative), "signs"),
        (spoiled(2, 1, lambda _: np.nan), "pose 3"),
        (spoiled(2, 6, lambda _: np.nan), "pose 3"),
    ],
)
def test_bad_poses_are_refused_by_their_cause(trained, desk, cli, spoil, cause):
    status, _, errors = cli("calibrate", trained.folder, table(desk, *spoil(*touched(desk))))
    assert status == 1 and cause in errors and not Path("calibrated.onnx").exists()


def test_no_file_is_replaced_unasked_nor_made_worse(trained, calibration, desk):
    touches = table(desk, *touched(desk))
    for out, overwrite in ((calibration.policy, False), (trained.policy, True)):
        with pytest.raises(PgArmError, match="exists already"):
            pg_arm.calibrate(trained.policy, touches, out, overwrite=overwrite)
    with pytest.raises(PgArmError, match="as right as these poses can tell"):
        pg_arm.calibrate(calibration.policy, touches)
    with pytest.raises(PgArmError, match="pg-arm export RUN"):
        pg_arm.calibrate(RELEASED / "finished", touches)


class Posed(ModelArm):
    def send(self, target):
        raise AssertionError("Nothing may be sent.")


def test_recorded_poses_are_what_calibrate_reads(trained, desk, cli, monkeypatch):
    monkeypatch.setattr("pg_arm.calibrating.touches.MIN_POSES", 1)
    for typed, status in (("0.1 0.2 0.3\n0.1 0.2\n", 1), ("\nq\n\n", 0)):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        assert cli("record", trained.folder, "--driver", f"{__name__}:Posed")[0] == status
    found = read_touches("poses.csv", desk)
    assert found.readings == pytest.approx(np.array([desk.home, desk.home]), abs=1e-6)
    assert found.points[0] == pytest.approx([0.1, 0.2, 0.3]) and np.isnan(found.points[1]).all()

    Path("poses.csv").write_text("mine\n")
    assert "something else" in cli("record", trained.folder, "--driver", f"{__name__}:Posed")[2]
    assert Path("poses.csv").read_text() == "mine\n"
