"""Mimic joints move: in the kinematics, the guard, both simulators and the exported file."""

import contextlib
import dataclasses

import numpy as np
import pytest

import pg_arm
from pg_arm_deploy import PolicyFile
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.collision.clearance import ClearanceModel
from pg_arm_envs.collision.scenery import Scenery
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import NO_DISTURBANCES
from pg_arm_envs.sim.bullet.checker import CollisionChecker
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.sim.bullet.servos import Physics, ServoWorld, StepInput
from pg_arm_envs.sim.plant import Plant
from pg_arm_envs.sim.scene import SceneRows
from urdfs import arm, describe, joint, limit, link, mimic, palletiser, save

START, GOAL = np.array([[0, 0, 0, 0.0], [0.6, 0.5, 0.4, 0.6]])


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return save(tmp_path_factory.mktemp("palletiser") / "a.urdf", palletiser())


@pytest.fixture(scope="module")
def linked(file):
    return load_arm(file)


def positions_of(model, count):
    limits = model.limits
    return np.random.default_rng(0).uniform(limits.lower, limits.upper, (count, len(model.home)))


def test_only_the_motors_are_controlled_and_the_wrist_stays_level(linked):
    description = Arm.from_json(linked.to_json()).description
    assert (description.tool_link, description.joint_names) == (
        "tool0",
        ["pan", "lean", "spin", "lift"],
    )
    state = Kinematics.of(description).forward(positions_of(linked, 9))
    assert state.tool_rotation[:, 2, 2] == pytest.approx(np.cos(0.1), abs=1e-6)
    assert state.angular_jacobian[:, :, [1, 3]] == pytest.approx(0, abs=1e-6)


def test_a_followers_limits_bind_its_leader(tmp_path):
    tags = limit(-0.5, 1.5, velocity=1) + mimic("elbow", -2, 0.5)
    model = load_arm(
        save(tmp_path / "a.urdf", arm(link("rod", ""), joint("r", "upper", "rod", limit=tags)))
    )
    assert (model.limits.lower[2], model.limits.upper[2], model.limits.velocity[2]) == (
        -0.5,
        0.5,
        0.5,
    )


def test_a_follower_of_a_still_joint_stands_at_its_offset(tmp_path):
    head = link("head", "") + joint("neck", "base", "head", limit=limit(0.1, 1))
    tags = mimic("neck", -2, 0.5)
    slider = link("slider") + joint("s", "base", "slider", "prismatic", "1 0 0", limit=tags)
    hulls = describe(tmp_path / "a.urdf", arm(head, slider)).segments[0].hulls
    assert hulls[1][:, 0].mean() == pytest.approx(0.3)


def test_the_guard_measures_a_crank_where_it_is(linked):
    model, positions = ClearanceModel.of(linked), positions_of(linked, 40)
    search, none = np.zeros((40, model.search_size), np.float32), np.zeros((40, 0, 4))
    for _ in range(12):
        near, search = model.measure(model.kinematics.forward(positions), Scenery(none, {}), search)
    shapes, names = linked.guarded.shapes, linked.rig.part_names
    parts = [(shapes[p.first].frame, shapes[p.second].frame) for p in linked.guarded.pairs]
    # Both of these are on branches of their own.
    pair = parts.index((names.index("wrist"), names.index("crank")))
    with contextlib.closing(CollisionChecker(linked.rig)) as checker:
        true = [
            next(c.distance for c in checker.contacts(row, 1) if c.pair == parts[pair])
            for row in positions
        ]
    assert near.distance[:, pair] == pytest.approx(np.subtract(true, 0.0015), abs=5e-4)

    step = 1e-3 * np.random.default_rng(1).uniform(-1, 1, positions.shape)
    moved = model.kinematics.forward(np.float32(positions + step))
    change = model.measure(moved, near.scenery, search)[0].distance - near.distance
    assert np.all(np.abs(change) <= np.abs(step) @ model.levers + 1e-6)
    predicted = (near.jacobian @ step[:, :, None])[:, :, 0]
    assert np.median(np.abs(change - predicted), axis=0).max() < 0.05 * np.abs(change).mean()


@pytest.mark.parametrize("steps", [1, 8])
def test_followers_keep_up_in_pybullet(linked, steps):
    coupling, offset = linked.description.coupling()
    with contextlib.closing(ServoWorld(linked, 1, coarse=steps == 1)) as servos:
        for tick, target in enumerate(np.linspace(START, GOAL, 15)[np.arange(30).clip(0, 14)]):
            orders = StepInput(
                np.tile(target, (1, steps, 1)), np.array([0.8 / steps]), np.array([not tick]),
                START[None], 0 * START[None], np.zeros(1), *SceneRows.empty(1),
            )  # fmt: skip
            position, _, collided = servos.tick(Physics(30, steps), orders)
            states = pb.getJointStates(
                servos.world.arms[0], servos.world.links, servos.world.client
            )
            assert [s[0] for s in states] == pytest.approx(
                position[0] @ coupling + offset, abs=1e-4
            )
    assert position[0] == pytest.approx(GOAL, abs=1e-3) and not collided


def test_a_leaders_motor_bears_its_followers_load_in_mujoco(linked):
    def ends_at(lift_effort):
        limits = dataclasses.replace(linked.limits, effort=np.array([40, 40, 40, lift_effort]))
        model, rng = dataclasses.replace(linked, limits=limits), np.random.default_rng(0)
        plant = Plant(model, 1, Physics(30), NO_DISTURBANCES, simulator="mujoco")
        with contextlib.closing(plant):
            plant.place(slice(None), START[None], rng)
            for target in np.linspace(START, GOAL, 15)[np.arange(30).clip(0, 14)]:
                plant.follow(target[None], None, rng)
            return plant.position[0]

    assert ends_at(40) == pytest.approx(GOAL, abs=0.02)
    assert ends_at(0.5)[3] > GOAL[3] + 0.2  # The crank alone weighs less than this.


def test_a_palletiser_trains_and_exports(file, tmp_path):
    settings = pg_arm.TrainSettings(robot=file, steps=4096, workers=1, out=str(tmp_path / "run"))
    policy = pg_arm.train(settings, quiet=True).policy
    assert PolicyFile(policy).metadata["joint_names"] == ["pan", "lean", "spin", "lift"]
