"""Descriptions as makers publish them and as people save them."""

import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.geometry.hulls import TOLERANCE, simple_hull
from pg_arm_assets.geometry.visuals import read_visuals
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_assets.urdf.source import open_source
from urdfs import (
    BOX,
    INERTIAL,
    arm,
    box_mesh,
    describe,
    frame,
    joint,
    link,
    meshed,
    mimic,
    robot,
    save,
    shape_of,
)

GAZEBO = (
    '<gazebo reference="fore"><plugin file="$(find sim)/x.so"><sensor:ray/></plugin></gazebo>'
    '<transmission name="t"><joint name="elbow"/></transmission>'
)
SAVED = {
    "byte-order mark": arm().encode("utf-8-sig"),
    "CRLF": arm().replace("\n", "\r\n"),
    "UTF-16": arm().encode("utf-16"),
    "Latin-1": arm("<!-- é -->").replace("?>", ' encoding="ISO-8859-1"?>').encode("latin-1"),
    "one long line": arm(f"<!-- {'x' * 9000} -->").replace("\n", ""),
    "blank first line": "\n  " + arm(),
    "simulator tags": arm(GAZEBO),
    "spaced numbers": arm().replace('xyz="0 0 0.2"', 'xyz=" 0\t+0.0\n 2e-1 "'),
    "tip first": robot(
        frame("tool0", "fore"),
        joint("elbow", "upper", "fore"),
        joint("shoulder", "turret", "upper"),
        joint("waist", "base", "turret", axis="0 0 5"),
        *map(link, ("fore", "upper", "turret", "base")),
    ),
    "world root": arm(
        '<link name="world"/>', joint("fix", "world", "base", "fixed", "0 0 0", "0 0 0")
    ),
}


@pytest.fixture
def clean(tmp_path):
    return shape_of(describe(tmp_path / "clean.urdf", arm()))


@pytest.mark.parametrize("form", SAVED)
def test_the_way_a_file_is_saved_changes_nothing(tmp_path, clean, form):
    assert shape_of(describe(tmp_path / "mon bras é" / "a b.urdf", SAVED[form])) == clean


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "dae", "ply", "glb"])
def test_each_mesh_format_gives_the_same_shape(tmp_path, clean, kind):
    name = f"part.{kind[:3].upper()}"
    sides = [40, 200, 40] if kind == "glb" else [40, 40, 200]  # glTF is Y-up.
    save(tmp_path / name, trimesh.creation.box(sides).export(file_type=kind))
    assert shape_of(describe(tmp_path / "a.urdf", meshed(name, "0.001 0.001 0.001"))) == clean


def test_one_number_scales_all_axes(tmp_path, clean):
    save(tmp_path / "part.stl", box_mesh(scale=1000))
    assert shape_of(describe(tmp_path / "a.urdf", meshed("part.stl", "0.001"))) == clean


def two_cubes(kind):
    cubes = [trimesh.creation.box(bounds=[[0, 0, z], [0.1, 0.1, z + 0.1]]) for z in (0, 0.2)]
    if kind == "dae":
        return trimesh.exchange.dae.export_collada(cubes).decode()
    lines = []
    for number, cube in enumerate(cubes):
        lines += [f"o cube{number}", *("v {} {} {}".format(*row) for row in cube.vertices)]
        lines += ["f {} {} {}".format(*row) for row in cube.faces - 8]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("dae", 'target="#', 'target="#gone'),
        ("dae", "<color>0.0 ", "<color>0,0 "),
        ("obj", "", ""),
        ("obj", " ", "\t"),
        ("obj", "\n", " # note\r\n"),
    ],
    ids=["dangling material", "decimal comma", "relative indices", "tabs", "comments"],
)
def test_no_part_of_a_mesh_is_dropped(tmp_path, kind, old, new):
    assert old in two_cubes(kind)
    save(tmp_path / f"part.{kind}", two_cubes(kind).replace(old, new))
    hulls = describe(tmp_path / "a.urdf", meshed(f"part.{kind}")).segments[-1].hulls
    spans = sorted(np.percentile(hull[:, 2], [0, 100]).round(6).tolist() for hull in hulls)
    assert spans == [[0.1, 0.2], [0.3, 0.4]]


def test_a_part_that_cannot_be_read_is_refused(tmp_path):
    save(tmp_path / "part.dae", two_cubes("dae").replace('url="#geometry1"', 'url="#gone"'))
    with pytest.raises(DescriptionError, match=r"part.dae is truncated or damaged.*gone"):
        describe(tmp_path / "a.urdf", meshed("part.dae"))


def test_a_quaternion_turns_as_its_angles_do(tmp_path):
    def turned(rotation):
        content = arm().replace('name="test"', 'name="test" version="1.1"')
        return describe(tmp_path / "a.urdf", content.replace('rpy="0 0 0"', rotation)).tool

    assert turned('quat_xyzw="1 0 0 1"') == pytest.approx(turned(f'rpy="{np.pi / 2} 0 0"'))


def test_a_collada_unit_is_applied(tmp_path, clean):
    data = box_mesh("dae", 1000).replace(b"<up_axis>", b'<unit name="mm" meter="0.001"/><up_axis>')
    save(tmp_path / "part.dae", data)
    assert shape_of(describe(tmp_path / "a.urdf", meshed("part.dae"))) == clean


@pytest.mark.parametrize(
    "uri",
    [
        "../meshes/my part.stl",
        "..\\meshes\\my part.stl",
        "package://maker_description/meshes/my part.stl",
        "package://renamed_since/meshes/my%20part.stl",
        "file://{root}/download-main/meshes/my part.stl",
        "/home/author/ws/src/maker_description/meshes/my part.stl",
    ],
)
def test_meshes_are_found(tmp_path, clean, uri):
    package = tmp_path / "download-main"
    save(package / "package.xml", "<package><name>maker_description</name></package>")
    save(package / "meshes/my part.stl", box_mesh())
    assert shape_of(describe(package / "urdf/a.urdf", meshed(uri.format(root=tmp_path)))) == clean


def test_a_named_package_outranks_a_nearer_mesh_of_the_same_name(tmp_path, clean):
    save(tmp_path / "a/robot/meshes/part.stl", box_mesh(scale=3))
    save(tmp_path / "b/deep/hand/meshes/part.stl", box_mesh())
    save(tmp_path / "b/deep/hand/package.xml", "<package><name>gripper</name></package>")
    content = meshed("package://gripper/meshes/part.stl")
    assert (
        shape_of(describe(tmp_path / "a/robot/a.urdf", content, package_path=(tmp_path / "b",)))
        == clean
    )


def test_a_mesh_is_taken_from_outside_its_package_only_openly(tmp_path):
    save(tmp_path / "robot/meshes/part.stl", box_mesh())
    path = save(tmp_path / "robot/a.urdf", meshed("package://gripper/meshes/part.stl"))
    assert any("No package is named gripper" in note for note in describe(path).assumptions)
    (tmp_path / "gripper").mkdir()
    with pytest.raises(DescriptionError, match="not found"):
        describe(path)


def test_a_missing_visual_mesh_is_drawn_as_its_collision_shape(tmp_path, clean):
    visual = '<visual><geometry><mesh filename="gone.dae"/></geometry></visual>'
    description = describe(tmp_path / "a.urdf", arm(fore=link("fore", extra=visual)))
    looks = read_visuals(open_source(RobotSettings(robot=tmp_path / "a.urdf")), description)
    assert shape_of(description) == clean
    assert sorted(look.segment for look in looks) == [0, 1, 2, 3]


def test_gripper_joints_are_swept_and_their_links_ride_on_the_last_segment(tmp_path):
    opening = '<limit lower="0.01" upper="0.04" effort="5" velocity="1"/>'
    fingers = [
        link("a/left"),
        link("a/right"),
        joint("a/j1", "fore", "a/left", "prismatic", "1 0 0", limit=opening),
        joint(
            "a/j2",
            "fore",
            "a/right",
            "prismatic",
            "-1 0 0",
            limit=opening + '<mimic joint="a/j1"/>',
        ),
    ]
    description = describe(tmp_path / "a.urdf", arm(*fingers))
    assert (description.joint_names, description.tool_link) == (
        ["waist", "shoulder", "elbow"],
        "tool0",
    )
    last = description.segments[-1]
    assert last.inertia.mass == pytest.approx(1.5, abs=0.01)
    assert np.vstack(last.hulls)[:, 0].max() == pytest.approx(0.06)
    assert any("a/j1 (0.01 to 0.04), a/j2" in note for note in description.assumptions)


def test_a_continuous_joint_gets_a_turn_each_way(tmp_path):
    content = arm(link("spinner"), joint("spin", "tool0", "spinner", "continuous", limit=""))
    spin = describe(tmp_path / "a.urdf", content, tool_link="spinner").joints[-1]
    assert (spin.lower, spin.upper, spin.effort) == (-2 * np.pi, 2 * np.pi, 0)


@pytest.mark.parametrize(
    ("inertial", "mass"),
    [
        ("", 0.32),
        (INERTIAL.replace('"0.5"', '"0"'), 0.32),
        (INERTIAL.replace('ixx="0.002"', 'ixx="0.004"'), 0.5),
        (INERTIAL.replace("0.002", "1").replace("0.0002", "1"), 0.5),
    ],
    ids=["missing", "massless", "breaks the triangle inequality", "placeholder"],
)
def test_inertia_comes_from_the_shape_where_the_file_has_none_that_can_be(tmp_path, inertial, mass):
    description = describe(tmp_path / "a.urdf", arm(fore=link("fore", BOX, inertial)))
    inertia = description.segments[-1].inertia
    assert inertia.mass == pytest.approx(mass, abs=0.002)  # The bare tool frame adds nothing.
    assert inertia.tensor[0, 0] == pytest.approx(mass * (0.04**2 + 0.2**2) / 12, rel=0.02)
    assert any("inertias" in note and "fore" in note for note in description.assumptions)


@pytest.mark.parametrize(
    ("frames", "tool"),
    [
        ([], "fore"),
        ([("anything", "fore")], "anything"),
        ([("flange", "fore"), ("tool0", "flange"), ("ft_frame", "fore")], "tool0"),
        ([("tool0", "fore"), ("hand_tcp", "tool0")], "hand_tcp"),
        ([("ee_arm", "fore"), ("ee_gripper", "ee_arm"), ("bar", "fore")], "ee_gripper"),
        ([("nozzle", "fore"), ("camera", "fore"), ("bolt", "base")], "nozzle"),
    ],
)
def test_the_tool_link_is_found_and_announced(tmp_path, frames, tool):
    description = describe(tmp_path / "a.urdf", arm(*(frame(*f) for f in frames), tool=False))
    assert description.tool_link == tool
    assert f"'{tool}'" in description.assumptions[0]


def fingers(parent, tip="end"):
    """Two fingers of two joints each, which nothing names as such."""
    small = INERTIAL.replace("0 0 0.1", "0 0 0.02")
    return [
        part
        for x in "ab"
        for part in (
            link(f"{x}1", "", small) + joint(f"{x}_j1", parent, f"{x}1", xyz="0 0 0.01"),
            link(f"{x}2", "", small) + joint(f"{x}_j2", f"{x}1", f"{x}2", xyz="0 0 0.04"),
            frame(f"{x}_{tip}", f"{x}2", "0 0 0.03"),
        )
    ]


@pytest.mark.parametrize(
    ("extra", "tool"),
    [
        ([frame("tool0", "fore"), *fingers("tool0")], "tool0"),
        ([frame("flange", "fore"), *fingers("flange", "tip")], "flange"),
        ([frame("j2_end_effector", "fore"), *fingers("fore", "ee")], "j2_end_effector"),
        ([frame("palm", "fore"), *fingers("palm")], "palm"),
        ([frame("tool0", "fore"), link("head"), joint("neck", "base", "head")], "tool0"),
        (
            [frame("pen", "fore"), link("rod"), joint("r", "upper", "rod", limit=mimic("elbow"))],
            "pen",
        ),
        ([link("cup"), joint("gripper_level", "fore", "cup", limit=mimic("elbow", -1))], "cup"),
    ],
    ids=["hand", "fingertips", "end effector", "no name", "head", "rod", "level wrist"],
)
def test_the_tool_is_neither_a_finger_nor_a_rod_nor_an_elbow(tmp_path, extra, tool):
    description = describe(tmp_path / "a.urdf", arm(*extra, tool=False))
    assert (description.tool_link, description.joint_names) == (
        tool,
        ["waist", "shoulder", "elbow"],
    )


@pytest.mark.parametrize(
    ("extra", "candidates"),
    [
        ([frame("pen", "fore"), frame("brush", "fore")], "pen, brush"),
        ([link("other"), joint("second", "turret", "other")], "other, fore"),
        ([link("x"), joint("gripper_roll", "fore", "x"), frame("tcp", "x")], "fore, tcp"),
    ],
)
def test_an_ambiguous_tool_link_is_answered_with_the_candidates(tmp_path, extra, candidates):
    with pytest.raises(DescriptionError, match=f"{candidates}.*\n.*--tool-link"):
        describe(tmp_path / "a.urdf", arm(*extra, tool=False))


def test_a_simple_hull_stays_within_its_tolerance_of_the_mesh():
    points = trimesh.creation.icosphere(5, 0.08).vertices * [1, 1, 4]
    corners = simple_hull(points)
    planes = ConvexHull(corners).equations
    assert len(corners) < len(points) / 5
    assert (points @ planes[:, :3].T + planes[:, 3]).max() < 1.01 * TOLERANCE
