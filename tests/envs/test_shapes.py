"""What the guard takes an arm to be: swept fingers, mounted grippers and concave links."""

import contextlib

import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from pg_arm_assets.cell import Cell
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.geometry.hulls import TOLERANCE
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_assets.urdf.writer import write_urdf
from pg_arm_envs.build.load import load_arm, load_visuals, require_same_arm
from pg_arm_envs.collision.clearance import ClearanceModel
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.checker import CollisionChecker
from pg_arm_envs.sim.bullet.client import pb, silenced
from urdfs import (
    arm,
    bar,
    describe,
    frame,
    gripper,
    joint,
    limit,
    link,
    ringed_arm,
    robot,
    save,
    shape_of,
)


def outside(points, hulls):
    """How far each point is outside the nearest of the hulls."""
    planes = [ConvexHull(hull).equations for hull in hulls]
    return np.min([(points @ each[:, :3].T + each[:, 3]).max(axis=1) for each in planes], axis=0)


def test_the_swept_fingers_cover_every_opening_and_little_more(tmp_path):
    description = describe(tmp_path / "a.urdf", arm(*gripper("tool0")))
    hand = description.with_moving_fingers()
    positions = np.linspace([0, 0, 0, 0], [0, 0, 0, 1.2], 97)
    frames = np.split(Kinematics.of(hand).frames(positions), 6, axis=2)
    points = np.vstack([
        (at[:, :, :3] @ finger.hulls[0].T + at[:, :, 3:]).mT.reshape(-1, 3) - [0, 0, 0.6]
        for at, finger in zip(frames[3:], hand.segments[4:], strict=True)
    ])  # fmt: skip
    swept = description.segments[3].hulls[1:]
    assert outside(points, swept).max() < 1.5 * TOLERANCE
    assert outside(np.vstack(swept), [points]).max() < 1e-5
    assert outside(np.array([[0, 0, 0.23]]), swept) > 0.004  # between the closed fingers
    assert (description.gripper.open, description.gripper.closed) == ({"grip": 1.2}, {"grip": 0})


def test_the_cell_narrows_or_pins_a_finger():
    def width(**limits):
        cell = Cell(joint_limits=limits)
        description = describe("panda", cell=cell)
        fingertips = np.vstack(description.segments[7].hulls) - description.tool[:3, 3]
        fingertips = fingertips @ description.tool[:3, :3]
        return np.ptp(fingertips[fingertips[:, 2] > -0.02, 1])

    closed = width(panda_finger_joint1=(0, 0))
    assert width(panda_finger_joint1=(0, 0.01)) - closed == pytest.approx(0.02, abs=1e-3)
    assert width() - closed == pytest.approx(0.08, abs=1e-3)


def test_the_fingers_can_be_written_as_moving_links(tmp_path):
    description = Arm.from_json(load_arm("panda").to_json()).description
    with silenced():
        client = pb.connect(pb.DIRECT)
        path = write_urdf(description, tmp_path, moving_fingers=True)
        body = pb.loadURDF(str(path), useFixedBase=True, physicsClientId=client)
    gaps = []
    for opening in (description.gripper.closed, description.gripper.open):
        for finger in (7, 8):
            pb.resetJointState(body, finger, opening["panda_finger_joint1"], 0, client)
        gaps.append(
            min(
                point[8]
                for point in pb.getClosestPoints(body, body, 1, 7, 8, physicsClientId=client)
            )
        )
    masses = [pb.getDynamicsInfo(body, number, client)[0] for number in (6, 7, 8)]
    pb.disconnect(client)
    assert gaps == pytest.approx([0, 0.08], abs=0.003)
    assert sum(masses) == pytest.approx(description.segments[7].inertia.mass)


def test_a_mounted_gripper_is_as_if_it_were_in_the_arms_file(tmp_path):
    def hand(root):
        return [
            bar(root, "0.06 0.04 0.02", "0 0 0"),
            frame("tcp", root, "0 0 0.06"),
            *gripper(root),
        ]

    plate = joint("plate", "tool0", "palm", "fixed", xyz="0 0 0.02", rpy="0 0 1")
    whole = describe(tmp_path / "whole.urdf", arm(plate, *hand("palm")))
    # The arm has a link 'base' and a joint 'elbow' too.
    file = save(tmp_path / "hand.urdf", robot(*hand("base")).replace('"grip"', '"elbow"'))
    cell = Cell(gripper=file, gripper_link="tool0", gripper_xyz=(0, 0, 0.02), gripper_rpy=(0, 0, 1))
    settings = RobotSettings(robot=save(tmp_path / "a.urdf", arm()), cell=cell)
    mounted = load_arm(settings)
    assert shape_of(mounted.description) == shape_of(whole)
    assert mounted.description.gripper.open == {"gripper/elbow": 1.2}
    assert [look.segment for look in load_visuals(mounted, settings)].count(3) == 5
    for same in (settings, RobotSettings(robot=settings.robot)):
        require_same_arm(mounted, same)
    with pytest.raises(DescriptionError, match=r"needs a link.*tool0.*\n.*--cell.gripper-link"):
        describe(settings.robot, cell=Cell(gripper=file))


def test_a_concave_link_is_split_and_still_covered(tmp_path, capfd):
    model = load_arm(ringed_arm(tmp_path))
    assert capfd.readouterr().out == "" and model.ignored_pairs == []
    hulls = model.description.segments[0].hulls
    surface = trimesh.load_mesh(tmp_path / "ring.stl").sample(3000) + np.array([0, 0, 0.25])
    assert outside(surface, hulls).max() < 1.01 * TOLERANCE
    with contextlib.closing(CollisionChecker(model.rig)) as checker:
        inside, through = [0, 1.0, 2], [0, 1.6, 0]
        assert checker.is_free(np.array([inside, through])).tolist() == [True, False]


def test_the_guard_seldom_finds_an_overlap_where_the_arm_is_free():
    panda = load_arm("panda")
    positions = np.random.default_rng(1).uniform(panda.limits.lower, panda.limits.upper, (3000, 7))
    model = ClearanceModel.of(panda)
    placement = model.separation.place(model.kinematics.frames(np.float32(positions)))
    doubtful = positions[model.separation.solve(placement, 12).gap.min(axis=0) < 0]
    with contextlib.closing(CollisionChecker(panda.rig)) as checker:
        assert len(doubtful) > 100 and checker.is_free(doubtful, margin=0.005).sum() <= 2


def test_an_arm_that_is_always_inside_the_guards_margin_is_refused_with_the_pair(tmp_path):
    # The ball is too round for the guard's vertices, so its padding takes up the 3 mm left.
    ball = link("ball", '<sphere radius="0.3"/>', extra="").replace("0 0 0.1", "0 0 0")
    content = robot(
        bar("base", "1 1 0.1", "0 0 0.05"), link("turret", ""), ball, frame("tool0", "ball"),
        joint("waist", "base", "turret", axis="0 0 1", xyz="0 0 0.403"),
        joint("tilt", "turret", "ball", xyz="0 0 0", limit=limit(-2, 2)),
    )  # fmt: skip
    with pytest.raises(DescriptionError, match="'base' and 'ball' are within the guard's margin"):
        load_arm(save(tmp_path / "a.urdf", content))
