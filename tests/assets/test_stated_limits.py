"""The limits that makers state, the placeholders that exporters write, and MoveIt's files."""

from pathlib import Path

import numpy as np
import pytest

from pg_arm.runs.stored_arm import arm_of, read_arm
from pg_arm_assets.cell import Cell
from pg_arm_assets.errors import DescriptionError
from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy import PolicyFile
from pg_arm_envs.build.load import load_arm, require_same_arm
from pg_arm_envs.model.arm import Arm
from urdfs import LIMIT, arm, describe, gripper, joint, limit, link, mimic, save

JOINTS = ("waist", "shoulder", "elbow")
RELEASED = Path(__file__).parents[1] / "released/v1/finished"
SOFT = '<safety_controller k_velocity="1" soft_lower_limit="{}" soft_upper_limit="{}"/>'
TORSO = link("floor") + joint("torso", "floor", "base", "prismatic", "0 0 1", limit=limit(0, 0.3))
SRDF = """<robot name="test">
<group name="arm"><chain base_link="base" tip_link="tool0"/></group>
<group name="hand"><joint name="grip"/></group>
<end_effector name="hand" parent_link="tool0" group="hand"/>
<group_state name="Home" group="arm"><joint name="waist" value="0.1"/>
<joint name="shoulder" value="0.2"/><joint name="elbow" value="2.0004"/></group_state>
<group_state name="far" group="arm"><joint name="waist" value="3"/></group_state>
<disable_collisions link1="floor" link2="upper"/><disable_collisions link1="upper" link2="base"/>
<disable_collisions link1="base" link2="fore"/>
</robot>"""


def loaded(tags=LIMIT, extra="", files=None, **cell):
    content = arm(extra).replace(LIMIT, tags)
    settings = RobotSettings(robot=save(Path("a.urdf"), content), cell=Cell(**cell), **files or {})
    return load_arm(settings)


@pytest.mark.parametrize(("soft", "kept"), [((-1.5, 3), (-1.5, 2)), ((0, 0), (-2, 2))])
def test_soft_limits_narrow_the_range(soft, kept):
    limits = loaded(LIMIT + SOFT.format(*soft), joint_limits={"elbow": (-2, 2)}).limits
    assert np.all(np.transpose([limits.lower, limits.upper]) == kept)


def test_stated_acceleration_deceleration_and_jerk_are_kept():
    tags = LIMIT.replace("/>", ' acceleration="3" deceleration="2" jerk="10"/>')
    model = loaded(tags, jerk_limits={"elbow": 4})
    assert (model.limits.acceleration.tolist(), model.stated_jerk) == ([2, 2, 2], [10, 10, 4])
    with pytest.raises(DescriptionError, match="above the description's 2"):
        loaded(tags, acceleration_limits={"elbow": 3})


def test_damping_bounds_the_speed():
    assert np.all(loaded(LIMIT + '<dynamics damping="40"/>').limits.velocity < 1)


@pytest.mark.parametrize("effort", [-1, 0, 0.5])
def test_a_placeholder_effort_is_sized_to_the_arm_or_given(effort):
    model = loaded(limit(-2, 2, effort), effort_limits={"elbow": 7})
    assert model.limits.effort[:2].min() >= 5 and model.limits.effort[2] == 7
    assert any("effort limits of waist, shoulder" in note for note in model.notes)


@pytest.mark.parametrize("tags", [limit(0, 0), limit(1, -1), ""])
def test_the_cell_supplies_a_range_that_the_file_lacks(tags):
    model = loaded(tags, joint_limits=dict.fromkeys(JOINTS, (-1, 1.5)))
    assert model.limits.upper.tolist() == [1.5, 1.5, 1.5]
    require_same_arm(model, RobotSettings(robot="a.urdf"))


@pytest.mark.parametrize(
    "tags",
    [limit(1.2, 0), *(limit(0, 1.2) + mimic(leader) for leader in ("grip", "", "gone"))],
    ids=["inverted", "mimics itself", "mimics nothing", "lost leader"],
)
def test_a_carelessly_written_finger_keeps_its_travel(tmp_path, tags):
    content = arm(*gripper("tool0")).replace(limit(0, 1.2), tags)
    assert describe(tmp_path / "a.urdf", content).gripper.open == {"grip": 1.2}


@pytest.mark.parametrize(("kind", "at"), [("prismatic", 0.25), ("planar", 0), ("floating", 0)])
def test_a_locked_joint_is_outside_the_controller(kind, at):
    model = loaded(extra=TORSO.replace("prismatic", kind), joint_limits={"torso": (at, at)})
    assert model.description.joint_names == list(JOINTS)
    assert model.description.joints[0].origin[2, 3] == pytest.approx(0.4 + at)
    require_same_arm(model, RobotSettings(robot="a.urdf"))


def test_a_range_for_a_joint_that_stands_still_is_refused():
    with pytest.raises(DescriptionError, match="'neck' is off the way to the tool"):
        loaded(extra=link("head") + joint("neck", "base", "head"), joint_limits={"neck": (0, 1)})


@pytest.mark.parametrize("above", ["", "/**:\n ros__parameters:\n  robot_description_planning:\n"])
def test_moveits_limits_are_kept_where_they_are_tighter(above):
    table = """\
   joint_limits:
    waist: {has_velocity_limits: true, max_velocity: 9, max_acceleration: 4, max_jerk: 1e2}
    shoulder: {has_acceleration_limits: false, max_acceleration: 1, max_velocity: !degrees 90}
    elbow: {min_position: -1, max_position: 3, max_acceleration: 5, max_deceleration: -3}
"""
    model = loaded(files={"moveit_limits": save(Path("limits.yaml"), above + table)})
    assert model.limits.velocity == pytest.approx([2, np.pi / 2, 2])
    assert (model.limits.acceleration.tolist(), model.stated_jerk) == ([4, 15, 3], [100, 0, 0])
    assert (model.limits.lower[2], model.limits.upper[2]) == (-1, 2)


@pytest.mark.parametrize(
    ("setting", "content", "cause"),
    [
        ("moveit_limits", "joint_limits: [", "not valid YAML.*line"),
        ("moveit_limits", "- 1", "no table 'joint_limits'"),
        ("moveit_limits", "joint_limits: {knee: {}}", "none of the joints"),
        ("moveit_limits", "joint_limits: {waist: {max_jerk: fast}}", "'waist' has a max_jerk"),
        ("moveit_limits", "joint_limits: {waist: {min_position: 5}}", "no room"),
        ("srdf", arm(), "not an SRDF"),
        ("srdf", SRDF.replace("tool0", "gone"), "no group is an arm"),
        (
            "srdf",
            SRDF.replace('<joint name="grip"/>', "").replace(
                "<end_e", '<group name="all"><group name="arm"/><joint name="torso"/></group><end_e'
            ),
            "arm, all with --srdf-group",
        ),
    ],
    ids=range(8),
)
def test_a_faulty_moveit_file_is_refused(setting, content, cause):
    with pytest.raises(DescriptionError, match=f"given.txt.*{cause}"):
        loaded(extra=TORSO, files={setting: save(Path("given.txt"), content)})


def test_an_srdf_gives_the_chain_the_pairs_and_the_poses():
    extra, files = TORSO + "".join(gripper("tool0")), {"srdf": save(Path("a.srdf"), SRDF)}
    model = loaded(extra=extra, files=files)
    assert model.description.joint_names == list(JOINTS)
    assert model.ignored_pairs == [(0, 2)]  # The floor and the fingers may still meet.
    assert model.named_poses == {"Home": [0.1, 0.2, 2]} and model.home.tolist() == [0.1, 0.2, 2]
    assert any("'far' is left out" in note for note in model.notes)
    assert loaded(extra=extra, files=files, home={"waist": 1}).home[0] == 1


def test_inspect_points_out_moveit_files_until_they_are_named(cli):
    urdf = save(Path("repo/description/urdf/a.urdf"), arm())
    srdf = save(Path("repo/a_moveit_config/config/a.srdf").absolute(), SRDF)
    limits = save(srdf.with_name("joint_limits.yaml"), "joint_limits: {waist: {max_jerk: 77}}")
    _, output, _ = cli("inspect", urdf)
    assert f"--srdf {srdf}" in output and f"--moveit-limits {limits}" in output
    _, output, _ = cli("inspect", urdf, "--srdf", srdf, "--moveit-limits", limits)
    assert "found beside" not in output and "named poses: Home" in output and " 77 " in output


def test_an_arm_of_format_1_opens_whole():
    in_policy = arm_of(PolicyFile(RELEASED / "policy.onnx"), RobotSettings(robot="desk4"))
    for old in (read_arm(RELEASED / "arm.json"), in_policy):
        assert (old.format_version, old.stated_jerk) == (2, [0, 0, 0, 0])
        assert [each.parent for each in old.description.joints] == [0, 1, 2, 3]
        assert old.description.tool_segment == 4 and len(old.guarded.pairs) == 6
        assert Arm.from_json(old.to_json()).to_json() == old.to_json()


def test_soft_limits_refuse_only_a_policy_that_knew_wider_ones():
    without, wide = loaded(), loaded(LIMIT + SOFT.format(-1.5, 1.5))
    tighter = RobotSettings(
        robot=save(Path("b.urdf"), arm().replace(LIMIT, LIMIT + SOFT.format(-1, 1)))
    )
    require_same_arm(without, tighter)
    with pytest.raises(DescriptionError, match="tighter soft limits"):
        require_same_arm(wide, tighter)
