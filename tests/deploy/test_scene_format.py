"""Scenes as files and as values, and the inputs that they become."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pg_arm_deploy import Goal, PgArmError, Scene, Shape
from pg_arm_deploy.inputs import checked_goal, input_shapes
from pg_arm_deploy.scene import GoalRegion, Pose
from pg_arm_deploy.scene.distances import signed_distances

CELL = """
[[shapes]]
name = "wall"
kind = "box"
size = [0.02, 0.4, 0.3]
position = [0.5, 0.3, 0.15]
rpy = [0, 0, 1.5707963]

[[shapes]]
name = "can"
kind = "cylinder"
radius = 0.02
length = 0.1
position = [0.4, -0.1, 0.05]
quaternion = [0.7, 0, 0, 0.7]

[carried]
name = "ball"
kind = "sphere"
radius = 0.03

[[goal_regions]]
name = "bin"
size = [0.2, 0.2, 0.1]
position = [0.4, 0, 0.1]
direction = [0, 0, -2]
"""
HALF = np.sqrt(0.5)
INPUTS = input_shapes(["goal_position", "goal_orientation", "shapes", "carried"], 4, 3)
BOX = [1, 0.5, 0, 0, 0, 0, 0, 1, 0.1, 0.1, 0.1]
triples = st.tuples(*3 * [st.floats(-1, 1)])


def loaded(text, **how):
    Path("cell.toml").write_text(text, **how)
    return Scene.load("cell.toml")


def test_a_file_gives_its_rows():
    scene = loaded(CELL)
    wall = [1, 0.5, 0.3, 0.15, 0, 0, HALF, HALF, 0.02, 0.4, 0.3]
    can = [2, 0.4, -0.1, 0.05, HALF, 0, 0, HALF, 0.04, 0.04, 0.1]
    assert scene.rows() == pytest.approx(np.array([wall, can]), abs=1e-6)
    assert scene.carried_row() == pytest.approx([3, 0, 0, 0, 0, 0, 0, 1, 0.06, 0.06, 0.06])
    assert scene.names == ["wall", "can", "ball"]
    assert scene.goal_regions["bin"].direction == (0, 0, -1)
    assert scene == loaded(CELL, encoding="utf-8-sig", newline="\r\n")
    assert scene == pickle.loads(pickle.dumps(scene))
    assert loaded("shapes = []").rows().shape == (0, 11)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[0.02, 0.4, 0.3]", "[20, 400, 300]", "1, 'wall': size is .* Lengths are in metres"),
        ("[0.5, 0.3, 0.15]", "[50, 30, 15]", "'wall': position is .* Lengths are in metres"),
        ("[0.02, 0.4, 0.3]", "[0, 0.4, 0.3]", "'wall': size is .* above 0"),
        ("[0.02, 0.4, 0.3]", "[0.4, 0.3]", "3 finite numbers"),
        ("[0.02, 0.4, 0.3]", "[[0.02], 0.4, 0.3]", "3 finite numbers"),
        ("length = 0.1", "length = nan", "'can': length is nan"),
        ("length = 0.1", "length = true", "a finite number"),
        ("length = 0.1", 'length = "10 cm"', "a finite number"),
        ("length = 0.1", "height = 0.1", "'height' is not one of its keys, .* length"),
        ("length = 0.1", "", "It needs length"),
        ("position = [0.4, -0.1, 0.05]", "", "'can': It needs position"),
        ("1.5707963", "90", "Angles are in radians"),
        ("[0.7, 0, 0, 0.7]", "[0, 0, 0, 0]", "of length 1"),
        ("length = 0.1", "length = 0.1\nrpy = [0, 0, 0]", "either quaternion or rpy"),
        ('"can"', '"wall"', "2, 'wall': An earlier one has that name"),
        ('"ball"', '"can"', "both named 'can'"),
        ('name = "can"', "", "2: It needs a name"),
        ('"cylinder"', '"cone"', "box, cylinder, sphere, mesh"),
        ("radius = 0.03", "radius = 3", "carried part 'ball' .* metres"),
        ("[carried]", "[[carried]]", "one table"),
        ("[[goal_regions]]", "[goal_regions]", "double brackets"),
        ("[[goal_regions]]", "[[regions]]", "has no 'regions'"),
        ("[0, 0, -2]", "[0, 0, 0]", "'bin': direction"),
        ("radius = 0.03", "radius = 0,03", "line 20"),
        (CELL, "# nothing yet", "holds nothing"),
    ],
    ids=range(25),
)
def test_a_mistake_in_a_file_is_named(old, new, message):
    with pytest.raises(PgArmError, match=f"cell.toml.*{message}"):
        loaded(CELL.replace(old, new))


@given(triples, triples, triples)
def test_a_part_moves_rigidly_with_the_tool(rpy, turn, shift):
    part = Shape.box((0.1, 0.2, 0.3), (0.4, 0.1, 0.2), rpy=3 * np.array(rpy))
    assert part.pose.rotation == pytest.approx(
        Rotation.from_euler("xyz", 3 * np.array(rpy)).as_matrix()
    )
    before, motion = Pose.of((0.4, 0, 0.3), rpy=(3, 0.2, 1)), Pose.of(shift, rpy=turn)
    scene = Scene({"part": part})
    held = scene.picked_up("part", before)
    assert not len(held.rows()) and scene.shapes == {"part": part}
    placed = held.put_down(motion.compose(before))
    rotation = Rotation.from_euler("xyz", turn).as_matrix()
    pose = placed.shapes["part"].pose
    assert pose.position == pytest.approx(rotation @ part.pose.position + shift)
    assert pose.rotation == pytest.approx(rotation @ part.pose.rotation)
    assert not placed.carried_row().any()


def test_changes_that_make_no_sense_are_refused():
    scene = loaded(CELL)
    for change, message in [
        (lambda: scene.added("wall", Shape.sphere(0.1)), "already has"),
        (lambda: scene.added("row", BOX), "must be a Shape"),
        (lambda: scene.moved("wal", (0, 0, 0)), "Its shapes: wall, can"),
        (lambda: scene.moved("ball", (0, 0, 0)), "being carried"),
        (lambda: scene.moved("can", (0, np.nan, 0)), "finite"),
        (lambda: scene.picked_up("can", Pose()), "already carries 'ball'"),
        (lambda: scene.removed("ball").put_down(Pose()), "carries nothing"),
    ]:
        with pytest.raises(PgArmError, match=message):
            change()
    assert scene.moved("can", (1, 0, 0)).rows()[1, 1:8] == pytest.approx(
        [1, 0, 0, HALF, 0, 0, HALF]
    )


def test_distances_to_each_kind():
    shapes = (
        Shape.box((0.2, 0.4, 0.6)),
        Shape.cylinder(0.1, 0.6, rpy=(0, np.pi / 2, 0)),
        Shape.sphere(0.1),
    )
    points = np.array([[0, 0, 0], [0.6, 0.5, 0], [0, 0, 0.35]])
    expected = [
        [-0.1, np.hypot(0.5, 0.3), 0.05],
        [-0.1, 0.5, 0.25],
        [-0.1, np.hypot(0.6, 0.5) - 0.1, 0.25],
    ]
    rows = np.vstack([shape.rows for shape in shapes])
    assert signed_distances(rows, points) == pytest.approx(np.array(expected), abs=1e-6)


def test_a_goal_region_draws_from_its_turned_box():
    region = GoalRegion.box((0.4, 0.02, 0.02), (1, 0, 0), rpy=(0, 0, np.pi / 2))
    points = region.draw(np.random.default_rng(0), 500)
    assert np.ptp(points, axis=0) == pytest.approx([0.02, 0.4, 0.02], rel=0.05)
    assert (
        region.contains(points).all()
        and not region.contains(points + np.array([0.021, 0, 0])).any()
    )


def test_a_scene_file_takes_spheres_as_shapes_and_needs_no_orientation():
    spheres = [[0, 0, 0, 0], [1, 2, 3, 0.25], [0, 0, 0, 0]]
    inputs = checked_goal(Goal((0, 0, 1), obstacles=spheres, shapes=[BOX]), INPUTS, "scene", 2)
    assert inputs["shapes"].shape == (2, 3, 11) and not inputs["shapes"][:, 2, 0].any()
    assert inputs["shapes"][1, :2] == pytest.approx(
        np.array([BOX, [3, 1, 2, 3, 0, 0, 0, 1, 0.5, 0.5, 0.5]])
    )
    assert not inputs["goal_orientation"].any() and not inputs["carried"].any()


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({}, "needs shapes. For none, give an empty list"),
        ({"shapes": 3 * [BOX], "obstacles": [[0, 0, 1, 0.1]]}, "4 shapes, and this policy takes 3"),
        ({"shapes": [[4, *BOX[1:]]]}, "a kind other than"),
        ({"shapes": [[1.5, *BOX[1:]]]}, "a kind other than"),
        ({"shapes": [[*BOX[:10], 0]]}, "a size that is not above 0"),
        ({"shapes": [[*BOX[:7], 0, *BOX[8:]]]}, "a zero quaternion"),
        ({"shapes": [BOX[:10]]}, "11 numbers"),
        ({"shapes": [], "carried": [*BOX[:10], np.nan]}, "carried must be finite"),
    ],
)
def test_rows_that_the_file_is_not_safe_for_are_refused(parts, message):
    with pytest.raises(PgArmError, match=message):
        checked_goal(Goal((0, 0, 1), **parts), INPUTS, "scene", 1)
