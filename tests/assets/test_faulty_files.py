"""No description may end the process or load as the wrong robot."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pg_arm_assets.errors import DescriptionError
from pg_arm_envs.build.load import load_arm
from pg_arm_envs.model.arm import Arm
from urdfs import (
    BOX,
    INERTIAL,
    LIMIT,
    arm,
    box_mesh,
    describe,
    gripper,
    joint,
    limit,
    link,
    meshed,
    mimic,
    robot,
    save,
)

ENTITIES = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10 if n else "ha"}">' for n in range(10))
FAULTS = {
    "stray link": (arm(link("stray")), "line 16: link 'stray' is a second root"),
    "two trees": (arm(link("a"), link("b"), joint("ab", "a", "b")), "link 'a' is a second root"),
    "two parents": (
        arm(joint("again", "base", "fore")),
        "joint 'again' gives link 'fore' a second",
    ),
    "cycle": (arm(link("a"), link("b"), joint("ab", "a", "b"), joint("ba", "b", "a")), "cycle"),
    "no root": (arm(joint("back", "tool0", "base")), "cycle"),
    "self joint": (arm(link("a"), joint("aa", "a", "a")), "joins link 'a' to itself"),
    "duplicate joint": (arm(link("a"), joint("elbow", "fore", "a")), "'elbow' is defined twice"),
    "duplicate link": (arm(link("fore")), "link 'fore' is defined twice"),
    "undefined parent": (arm(link("a"), joint("j", "ghost", "a")), "'ghost', which is not defined"),
    "undefined child": (arm(joint("j", "fore", "ghost")), "'ghost', which is not defined"),
    "empty": ("", "is empty"),
    "truncated": (arm()[:700], "not complete, well-formed XML.*line"),
    "not XML": (b"\x89PNG\r\n", "well-formed"),
    "not URDF": ("<mujoco/>", "not a URDF"),
    "no joints": (robot(link("base")), "no moving joint"),
    "no limit": (arm().replace(LIMIT, ""), "joint 'waist' has no <limit>.*cell.joint_limits"),
    "inverted": (arm().replace('lower="-2" upper="2"', 'lower="2" upper="-2"'), "inverted limits"),
    "no range": (arm().replace('lower="-2" upper="2"', ""), "no room between its limits"),
    "comma": (
        arm().replace("0 0 0.2", "0 0 0,2", 1),
        "line 8: <origin> of joint .waist.*decimal points",
    ),
    "two numbers": (arm().replace("0 0 0.2", "0 0.2"), "needs 3 number"),
    "two origins": (arm().replace("<axis", '<origin xyz="1 0 0"/><axis'), "contradicts"),
    "expression": (arm().replace("0 0 0.2", "0 0 ${length}"), "'length' is not defined"),
    "unknown macro": (arm('<xacro:wrist name="w"/>'), "unknown macro name: xacro:wrist"),
    "NaN axis": (arm().replace("0 1 0", "0 nan 0"), "not finite"),
    "zero axis": (arm().replace("0 1 0", "0 0 0"), "joint 'shoulder' moves about a zero axis"),
    "floating": (arm().replace("revolute", "floating"), "is floating; supported"),
    "version": (arm().replace('name="test"', 'version="2.0"'), "URDF version 2.0"),
    "two rotations": (arm().replace("rpy=", 'quat_xyzw="0 0 0 1" rpy='), "both rpy and quat"),
    "lost leader": (
        arm(link("tcp"), joint("j", "tool0", "tcp", limit=mimic("gone"))),
        "'j' mimics 'gone', which is not defined",
    ),
    "mimic cycle": (
        arm(*gripper("tool0")).replace(limit(0, 1.2), mimic("slide")),
        "cycle of mimic joints",
    ),
    "negative mass": (arm(fore=link("fore", BOX, INERTIAL.replace("0.5", "-1"))), "negative mass"),
    "millimetres": (arm().replace("0 0 0.2", "0 0 200"), "in metres"),
    "missing mesh": (meshed("package://nowhere/a.stl"), "nowhere/a.stl, which was not found"),
    "entity bomb": (f"<!DOCTYPE robot [{ENTITIES}]><robot name='&e9;'/>", "entities are refused"),
    "deep": ("<robot>" + "<a>" * 5000, "100 deep"),
    "many links": (robot(*(f'<link name="l{n}"/>' for n in range(501))), "501 links"),
    "many shapes": (arm(link("a", extra="<visual/>" * 2000)), "2005 shapes"),
    "huge": (arm() + " " * 16_000_000, "larger than the limit"),
    "LFS pointer": ("version https://git-lfs.github.com/spec/v1\noid sha256:0", "git lfs pull"),
}
MESH_FAULTS = {
    "part.stl": (box_mesh()[:400], "truncated"),
    "ascii.stl": (box_mesh("stl_ascii")[:900], "truncated"),
    "part.dae": (box_mesh("dae")[:1500], "truncated"),
    "part.obj": (box_mesh("obj")[:-6], "truncated"),
    "vertices.obj": (box_mesh("obj")[:200], "truncated"),
    "lfs.stl": (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    "empty.stl": (b"", "is empty"),
    "part.step": (b"ISO-10303-21;", "not one of stl"),
    "unscaled.stl": (box_mesh(scale=1000), 'needs scale="0.001'),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_description_is_refused_with_its_file_and_cause(tmp_path, fault):
    content, cause = FAULTS[fault]
    with pytest.raises(DescriptionError, match=f"faulty.urdf.*{cause}"):
        describe(tmp_path / "faulty.urdf", content)


@pytest.mark.parametrize("name", MESH_FAULTS)
def test_a_faulty_collision_mesh_is_refused_with_its_link_and_cause(tmp_path, name):
    content, cause = MESH_FAULTS[name]
    save(tmp_path / name, content)
    with pytest.raises(DescriptionError, match=f"line 6.*link 'fore'.*{cause}"):
        describe(tmp_path / "a.urdf", meshed(name))


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(DescriptionError, match="a folder, not a file"):
        describe(tmp_path)


VALUES = [
    "",
    "0",
    "-1",
    "1e9",
    "1e-30",
    "0 0 0",
    "9 9 9",
    "1e-9 0 0",
    "nan",
    "base",
    "fore",
    "fixed",
    "prismatic",
]
PIECES = re.split(r'("[^"]*"|<[^<>"]*>)', arm())
DAMAGE = st.tuples(st.integers(0, len(PIECES) - 1), st.sampled_from(VALUES))


def damaged(damage):
    pieces = list(PIECES)
    for index, value in damage:
        pieces[index] = f'"{value}"' if pieces[index].startswith('"') else value
    return "".join(pieces)


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(damage=st.lists(DAMAGE, min_size=1, max_size=2))
def test_a_damaged_description_gives_a_sound_arm_or_our_own_error(tmp_path, monkeypatch, damage):
    monkeypatch.setattr("pg_arm_envs.build.build.GUARD_TRIED", 100)
    try:
        loaded = load_arm(save(tmp_path / "a.urdf", damaged(damage)))
    except DescriptionError:
        return
    # JSON has no NaN or infinity, so one of those would come back as a null that is refused.
    assert not re.search(r"[\[,]null", Arm.from_json(loaded.to_json()).to_json())
    assert (loaded.limits.lower <= loaded.home).all()
    assert (loaded.home <= loaded.limits.upper).all()
