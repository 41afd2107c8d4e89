"""A cell whose fixed obstacles are given as a scene."""

import contextlib
from pathlib import Path

import numpy as np
import pytest

import pg_arm
from pg_arm.config import settings_toml
from pg_arm_assets.cell import Cell
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.scene import Scene
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.collision.clearance import ClearanceModel
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import NO_DISTURBANCES
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.plant import Plant
from pg_arm_envs.sim.scene import SceneRows

BALL = {"name": "ball", "kind": "sphere", "radius": 0.2, "position": [0, -0.35, 0.3]}
TURNED = {"position": [0.25, 0.1, 0.25], "rpy": [0.6, 0.3, 0.5]}
SHAPES = (
    BALL,
    {"name": "post", "kind": "cylinder", "radius": 0.1, "length": 0.4, **TURNED},
    # It is long enough to run through the neighbouring copies, if they kept their usual places.
    {"name": "beam", "kind": "box", "size": [0.1, 12, 0.1], "position": [-0.25, 0, 0.3],
     "rpy": [0, 0.7, 0.08]},
)  # fmt: skip


def desk_in(**cell):
    return load_arm(RobotSettings(robot="desk4", cell=Cell(**cell)))


def touching(arm, poses, simulator, scene=None):
    rng = np.random.default_rng(0)
    plant = Plant(arm, len(poses), Physics(5000), NO_DISTURBANCES, simulator=simulator)
    with contextlib.closing(plant):
        plant.place(slice(None), poses, rng)
        return plant.follow(poses, scene, rng)


def test_the_guard_and_both_simulators_find_the_shapes_where_a_run_time_scene_has_them(desk):
    arm = Arm.from_json(desk_in(shapes=SHAPES).to_json())
    poses = np.random.default_rng(0).uniform(arm.limits.lower, arm.limits.upper, (300, 4))
    model = ClearanceModel.of(arm)
    poses = poses[model.kinematics.tool_position(poses)[:, 2] > 0.2][:64]
    rows = Scene.from_tables({"shapes": SHAPES}).rows()
    scene = SceneRows(np.tile(rows, (64, 1, 1)), np.zeros((64, 11)))
    expected = touching(desk, poses, "pybullet", scene)
    assert np.sum(expected & ~touching(desk, poses, "pybullet")) > 12

    placement = model.separation.place(model.kinematics.frames(np.float32(poses)))
    guarded = model.separation.solve(placement, 12).gap.min(axis=0) < 0
    assert guarded[expected].all() and np.sum(guarded & ~expected) <= 2
    for simulator in ("pybullet", "mujoco"):
        assert np.sum(touching(arm, poses, simulator) != expected) <= 1


def test_shapes_come_from_a_scene_file_and_from_the_settings_and_are_saved_with_them():
    table = "name = '{}'\nkind = 'sphere'\nradius = 0.05\nposition = [0.3, {}, 0.3]\n"
    Path("scene.toml").write_text("[[shapes]]\n" + table.format("lamp", 0.2))
    Path("cell.toml").write_text(
        "robot = 'desk4'\ncell.scene = 'scene.toml'\n[[cell.shapes]]\n" + table.format("eye", -0.2)
    )
    settings = pg_arm.load_settings("cell.toml")
    Path("saved.toml").write_bytes(settings_toml(settings))
    assert pg_arm.load_settings("saved.toml") == settings
    assert load_arm(settings).rig.part_names[-3:] == ["table", "lamp", "eye"]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ({"shapes": [BALL | {"position": [3, 0, 2]}]}, "shape 'ball' lies beyond.*in metres"),
        ({"shapes": [BALL | {"radius": 0}]}, "In the cell.*'ball'.*radius is 0"),
        ({"shapes": [BALL | {"name": str(n)} for n in range(129)]}, "129 shapes.*limit is 128"),
        ({"scene": "absent.toml"}, "absent.toml is missing"),
        ({"scene": "carrying.toml"}, "has a carried part"),
    ],
)
def test_a_faulty_scene_is_refused(cell, cause):
    Path("carrying.toml").write_text("[carried]\nkind = 'sphere'\nradius = 0.02")
    with pytest.raises(DescriptionError, match=cause):
        desk_in(**cell)
