"""Shapes that are given at run time, and carried parts, in both simulators."""

import contextlib

import numpy as np
import psutil
import pytest
from scipy.spatial.transform import Rotation

from pg_arm_deploy.scene import Shape
from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION, SIZE, Kind
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.settings import NO_DISTURBANCES
from pg_arm_envs.sim import broad_phase
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.driver import SimulatedDriver
from pg_arm_envs.sim.grasping.box import Box
from pg_arm_envs.sim.plant import Plant
from pg_arm_envs.sim.scene import SceneRows

SIMULATORS = ["pybullet", "mujoco"]
NOTHING, UNTURNED = np.zeros(11), (0, 0, 0, 1)


@pytest.fixture(scope="module")
def panda():
    return load_arm("panda")


@contextlib.contextmanager
def at_home(arm, count, simulator="pybullet"):
    """Gives a function that says which arms touch anything, in one very short tick."""
    rng, home = np.random.default_rng(0), np.tile(arm.home, (count, 1))

    def touching(shapes, carried):
        plant.place(slice(None), home, rng)
        return plant.follow(home, SceneRows(np.array(shapes), np.array(carried)), rng)

    plant = Plant(arm, count, Physics(500), NO_DISTURBANCES, simulator=simulator)
    with contextlib.closing(plant):
        yield touching


def random_rows(rng, shape, centre, scatter, longest):
    rows = np.zeros((*shape, 11))
    rows[..., KIND] = rng.integers(0, 4, shape)
    rows[..., CENTRE] = rng.normal(centre, scatter, (*shape, 3))
    rows[..., QUATERNION] = rng.normal(size=(*shape, 4))
    rows[..., SIZE] = rng.uniform(0.01, longest, (*shape, 3))
    return rows


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_each_kind_of_shape_and_a_carried_part_are_felt_where_they_are(panda, simulator):
    state = Kinematics.of(panda.description).forward(panda.home[None])
    tool, axes = state.tool_position[0, :, 0], state.tool_rotation[0]
    along_tool = Rotation.from_matrix(axes).as_quat()
    across_tool = Rotation.from_matrix(axes[:, [1, 2, 0]]).as_quat()
    ahead, bar = tool + 0.15 * axes[:, 2], [Kind.BOX, 0, 0, 0.05, *UNTURNED, 0.02, 0.02, 0.2]

    def rod(kind, turn):
        return [kind, *ahead, *turn, 0.1, 0.1, 0.4]

    def ball(gap):
        return [Kind.SPHERE, *(ahead + (0.05 + gap) * axes[:, 2]), *UNTURNED, 0.1, 0.1, 0.1]

    to_base = axes.T @ ([0, 0, 0.07] - tool)
    cases = {
        "a box that points at the hand": (rod(Kind.BOX, along_tool), NOTHING, True),
        "that box, turned": (rod(Kind.BOX, across_tool), NOTHING, False),
        "a cylinder that points at the hand": (rod(Kind.CYLINDER, along_tool), NOTHING, True),
        "that cylinder, turned": (rod(Kind.CYLINDER, across_tool), NOTHING, False),
        "a sphere, whose size is its x": (rod(Kind.SPHERE, along_tool), NOTHING, False),
        "an unused row": (rod(Kind.UNUSED, along_tool), NOTHING, False),
        "a plinth around the base": ([Kind.BOX, 0, 0, 0, *UNTURNED, 1, 1, 0.1], NOTHING, False),
        "a part in the hand": (NOTHING, bar, False),
        "the part, a millimetre from a ball": (ball(0.001), bar, False),
        "the part, just in that ball": (ball(-0.0003), bar, True),
        "that ball alone": (ball(-0.0003), NOTHING, False),
        "a part that reaches the table": (NOTHING, [*bar[:3], 0.5, *bar[4:10], 1.0], True),
        "a part in the base": (NOTHING, [Kind.SPHERE, *to_base, *UNTURNED, *3 * [0.05]], True),
        "a part back in the wrist": (NOTHING, [*bar[:3], -0.1, *UNTURNED, 0.1, 0.1, 0.3], True),
    }
    shapes, carried, expected = zip(*cases.values(), strict=True)
    with at_home(panda, len(cases), simulator) as touching:
        for shift in (0, 1):  # Each arm then gets another's scene, and must forget its own.
            found = touching(np.roll(shapes, shift, 0)[:, None], np.roll(carried, shift, 0))
            found = np.roll(found, -shift).tolist()
            assert dict(zip(cases, found, strict=True)) == dict(zip(cases, expected, strict=True))


def test_the_simulators_agree_and_the_broad_phase_hides_no_contact(panda, monkeypatch):
    rng, count = np.random.default_rng(0), 16
    scenes = [
        (
            random_rows(rng, (count, 2), (0.2, 0, 0.5), 0.25, 0.3),
            random_rows(rng, (count,), (0, 0, 0.05), 0.1, 0.3),
        )
        for _ in range(20)
    ]
    with at_home(panda, count) as bullet, at_home(panda, count, "mujoco") as mujoco:
        found, second_opinion = (np.array([each(*s) for s in scenes]) for each in (bullet, mujoco))
        monkeypatch.setattr(broad_phase, "SLACK", np.inf)
        assert np.array_equal(found, [bullet(*scene) for scene in scenes])
    assert 0.2 < found.mean() < 0.8
    # PyBullet's hulls are a millimetre thicker.
    assert not (second_opinion & ~found).any() and (found & ~second_opinion).mean() < 0.02


def test_a_shape_never_touches_a_neighbouring_arm(panda):
    shapes = np.zeros((4, 1, 11))
    shapes[0] = [Kind.BOX, 51, 0, 0, *UNTURNED, 100, 100, 100]
    with at_home(panda, 4) as touching:
        assert not touching(shapes, np.zeros((4, 11))).any()


def test_ever_new_shapes_use_up_no_memory_and_print_nothing(panda, capfd):
    rng, used = np.random.default_rng(0), []
    with at_home(panda, 16) as touching:
        for _ in range(2):
            for _ in range(60):
                shapes = random_rows(rng, (16, 1), (0, 0, 0.3), 0.01, 0.1)
                shapes[..., KIND] = Kind.BOX
                assert touching(shapes, np.zeros((16, 11))).all()
            used.append(psutil.Process().memory_info().rss)
    assert used[1] - used[0] < 500_000
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_a_loose_box_rests_on_a_shape_and_is_not_pushed_by_its_own(panda, simulator):
    board, place = Shape.box((0.2, 0.2, 0.02), (-0.6, 0, 0.19)), (-0.6, 0, 0.22)
    own = Shape.box(Box(place).size, np.add(place, 0.005))
    with contextlib.closing(SimulatedDriver(panda, simulator, boxes=[Box(place)])) as driver:
        for shapes, height in [(np.vstack([own.rows, board.rows]), 0.22), (own.rows, 0.02)]:
            driver.show_scene(shapes, NOTHING)
            for _ in range(15):
                driver.send(panda.home)
            assert driver.boxes[0].position == pytest.approx([-0.6, 0, height], abs=0.002)
        assert not driver.collided
        driver.show_scene(own.rows, Shape.sphere(0.12, (0, 0, -0.2)).rows[0])
        driver.send(panda.home)
        assert driver.collided


@pytest.mark.parametrize("newcomer", ["shape", "carried"])
def test_an_arm_that_has_long_been_at_rest_feels_what_comes_to_it(panda, newcomer):
    rng, home = np.random.default_rng(0), panda.home[None]
    ball, nothing = np.array([[Kind.SPHERE, 0, 0, 0.1, *UNTURNED, 1, 1, 1]]), NOTHING[None]
    with contextlib.closing(Plant(panda, 1, Physics(30), NO_DISTURBANCES)) as plant:
        plant.place(slice(None), home, rng)
        for _ in range(30):
            assert not plant.follow(home, SceneRows(nothing[None], nothing), rng)
        shape, carried = (ball, nothing) if newcomer == "shape" else (nothing, ball)
        assert plant.follow(home, SceneRows(shape[None], carried), rng)


def test_mujoco_never_puts_an_arm_among_spare_shapes_or_those_of_its_last_episode(panda, capfd):
    rng, home = np.random.default_rng(0), panda.home[None]
    turned = home + 2.5 * np.eye(7)[0]
    tool = Kinematics.of(panda.description).forward(home).tool_position[0, :, 0]
    crates = np.tile([Kind.BOX, *tool, *UNTURNED, 0.2, 0.2, 0.6], (1, 32, 1))
    plant = Plant(panda, 1, Physics(500), NO_DISTURBANCES, simulator="mujoco")
    for start, shapes in ((turned, crates), (home, 0 * crates)):
        plant.place(slice(None), start, rng)
        assert not plant.follow(start, SceneRows(shapes, NOTHING[None]), rng)
    assert "WARNING" not in "".join(capfd.readouterr())
