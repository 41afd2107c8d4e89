"""What the guard sees of a scene, held against PyBullet's geometry."""

import contextlib

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION, SIZE, Kind
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.collision.room import SETTLING_ROOM, Room
from pg_arm_envs.collision.scenery import ShapeReader
from pg_arm_envs.collision.shape_pairs import MARGIN
from pg_arm_envs.env.sampler import EpisodeSampler
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.sim.bullet.shapes import collision_shape
from pg_arm_envs.sim.bullet.world import BulletWorld
from pg_arm_envs.tasks.scene import Scene

HULL_MARGIN = 0.001  # m that PyBullet adds around a link


@pytest.fixture(scope="module")
def panda():
    return load_arm("panda")


@pytest.fixture(scope="module")
def world(panda):
    with contextlib.closing(BulletWorld(panda.rig)) as opened:
        yield opened


def random_rows(rng, count):
    kind, size = rng.integers(1, 4, (count, 1)), rng.uniform(0.02, 0.5, (count, 3))
    size[:, 1] = np.where(kind[:, 0] == Kind.BOX, size[:, 1], size[:, 0])
    size[:, 2] = np.where(kind[:, 0] == Kind.SPHERE, size[:, 0], size[:, 2])
    turns = Rotation.random(count, rng=rng).as_quat()
    return np.float32(np.hstack([kind, rng.uniform(-0.6, 0.6, (count, 3)), turns, size]))


def query(world, row, side):
    return {
        f"body{side}": -1,
        f"collisionShape{side}": collision_shape(row, world.client, 0),
        f"collisionShapePosition{side}": row[CENTRE].tolist(),
        f"collisionShapeOrientation{side}": row[QUATERNION].tolist(),
    }


def closest(world, **sides):
    return pb.getClosestPoints(**sides, distance=5, physicsClientId=world.client)


def from_arm(world, row):
    points = closest(world, bodyA=world.arms[0], **query(world, row, "B"))
    return min(point[8] for point in points if point[3] >= 0)


def test_a_points_distance_from_each_kind_of_shape_is_pybullets(panda, world):
    rng = np.random.default_rng(0)
    rows, points = random_rows(rng, 60), np.float32(rng.uniform(-0.6, 0.6, (60, 3, 1)))
    points[::3, :, 0] = rows[::3, CENTRE] + 0.004
    solids = ShapeReader.of(panda).rows.solids(rows[:, None])
    distance, normal = solids.signed_distance(points)
    dots = ([Kind.SPHERE, *point[:, 0], 0, 0, 0, 1, *3 * [2e-4]] for point in points)
    expected = [
        closest(world, **query(world, np.array(dot), "A"), **query(world, row, "B"))[0][8]
        for dot, row in zip(dots, rows, strict=True)
    ]
    assert distance.ravel() == pytest.approx(expected, abs=1.5e-3) and min(expected) < -0.01
    assert solids.distance(points).clip(0) == pytest.approx(distance.clip(0), abs=1e-5)
    further = solids.signed_distance(points + 0.001 * normal[:, 0])[0]
    assert (further - distance).ravel() == pytest.approx(0.001, abs=1e-5)


def test_the_guard_never_sees_more_room_than_there_is_and_15_mm_are_nearly_always_enough(
    panda, world
):
    rng, room, count = np.random.default_rng(0), Room.of(panda), 150
    positions = rng.uniform(panda.limits.lower, panda.limits.upper, (count, 7))
    rows, true = random_rows(rng, count), np.zeros(count)
    for number, (position, row) in enumerate(zip(positions, rows, strict=True)):
        world.pose(position.tolist())
        for _ in range(4):  # towards the arm, until 15 mm are left
            points = closest(world, bodyA=world.arms[0], **query(world, row, "B"))
            nearest = min((point for point in points if point[3] >= 0), key=lambda point: point[8])
            row[CENTRE] += np.array(nearest[7]) * (nearest[8] - 0.015)
        true[number] = from_arm(world, row)
    seen = room.to_shapes(positions, rows[:, None], np.zeros((count, 11)))[:, 0]
    assert np.all(seen + MARGIN <= true + HULL_MARGIN + 1e-4)
    roomy = np.abs(true - 0.015) < 5e-4
    assert roomy.mean() > 0.8 and np.mean(seen[roomy] > 0.0015) > 0.95


def test_the_same_holds_for_a_carried_part(panda, world):
    rng, room, count = np.random.default_rng(1), Room.of(panda), 60
    rows, parts, home = random_rows(rng, count), random_rows(rng, count), panda.home[None]
    tool = room.pairs.kinematics.forward(np.float32(home))
    turn, origin = Rotation.from_matrix(tool.tool_rotation[0]), tool.tool_position[0, :, 0]
    parts[:, SIZE] *= 0.3
    parts[:, CENTRE] = (0, 0, 3)  # so far from the arm that only the part is near its shape
    placed = parts.copy()
    placed[:, CENTRE] = origin + turn.apply(parts[:, CENTRE])
    placed[:, QUATERNION] = (turn * Rotation.from_quat(parts[:, QUATERNION])).as_quat()
    rows[:, CENTRE] = placed[:, CENTRE] + 0.5 * rows[:, CENTRE]
    seen = room.to_shapes(home.repeat(count, axis=0), rows[:, None], parts)[:, 0] + MARGIN
    true = np.array([
        closest(world, **query(world, part, "A"), **query(world, row, "B"))[0][8]
        for part, row in zip(placed, rows, strict=True)
    ])  # fmt: skip
    assert np.all(seen <= true.clip(0) + 3e-4) and np.median(true - seen) < 0.003
    assert 0.1 < np.mean(true < 0) < 0.5


def test_both_ends_of_a_generated_scene_are_free_and_many_are_tight(panda, world):
    with contextlib.closing(EpisodeSampler(panda, Scene.of(panda, 30))) as sampler:
        specs = sampler.fresh(np.random.default_rng(0), 30)
    gaps = []
    for end in ("start", "solution"):
        for position, rows in zip(specs[end], specs["shapes"], strict=True):
            world.pose(position.tolist())
            gaps.append(min((from_arm(world, row) for row in rows if row[KIND]), default=1))
    assert min(gaps) > SETTLING_ROOM and np.median(gaps[30:]) < 0.08
    assert 0 < specs["carried"][:, KIND].astype(bool).mean() < 1
