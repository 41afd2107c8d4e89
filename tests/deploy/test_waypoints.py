"""Waypoints as people save them: read rightly, or refused."""

from pathlib import Path

import pytest

from pg_arm_deploy import PgArmError, Waypoint, read_waypoints
from pg_arm_deploy.loop.waypoint_file import parsed_waypoints


def read(text):
    Path("a.csv").write_bytes(text.encode())
    return read_waypoints("a.csv", ["Waist", "z"])


@pytest.mark.parametrize(
    "text",
    [
        "z;y;x;note\n0,3;0,2;0,1;a\n;;\n-1;0;0,1;",
        "0.1 0.2  0.3\n1e-1\t0\t-1",
        '\ufeffx,y,z\r\n"0.1", 0.2,0.3 # a\r\n\r\n.1,0,-1\r\n',
        "name\tx\ty\tz\tnote\nPoint 1\t0.1\t0.2\t0.3\t\nPoint 2\t0.1\t0\t-1\tlast one",
        "name\tx\ty\tz\n\t0.1\t0.2\t0.3\n7\t0.1\t0\t-1",
        ',X [m],Y (m),Z [m],note\n0,0.1,0.2,0.3,"a; b"\n1,0.1,0,-1,',
        "x,y,z,note\n0.1,0.2,0.3,slowly; then stop\n0.1,0,-1,a\tb",
        "# two points\n#no space\n0.1,\t0.2,\t0.3,,,,\n0.1,0,-1",
    ],
)
def test_tables_are_read_by_their_heading(text):
    assert [(goal.position, goal.orientation) for goal in read(text)] == [
        ([0.1, 0.2, 0.3], None),
        ([0.1, 0, -1], None),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "name,x,y,z,joints,waist,joints.z,straight,speed,tool_speed,blend,gripper,wait\n"
        "down,1,2,3,,,,1,0.5,0.1,0.02,,\ngripper,,,,,,,,,,,0,1.5\n,,,,home,,,0,,,,,\n,,,,,1,2,,,,,,",
        "Name;X;Y;Z;Joints;WAIST [rad];joints.z (m);Straight;Speed;Tool speed [m/s];Blend [m];"
        "Gripper;Wait (s)\ndown;1;2;3;;;;TRUE;0,5;0,1;0,02;;\ngripper;;;;;;;;;;;0;1,5\n"
        ";;;;home;;;0,0;;;;;\n;;;;;1;2;no;;;;;",
    ],
)
def test_every_field_of_a_waypoint_has_a_column(text):
    assert read(text) == [
        Waypoint([1, 2, 3], straight=True, speed=0.5, tool_speed=0.1, blend=0.02, name="down"),
        Waypoint(gripper=0, wait=1.5, name="gripper"),
        Waypoint(joints="home"),
        Waypoint(joints={"Waist": 1, "z": 2}),
    ]


def test_a_commented_heading_counts():
    (goal,) = read("# x y z qw qx qy qz\n0.1, 0.2, 0.3, 1, 0, 0, 0")
    assert goal.orientation == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1 0,2 0,3", "With no heading"),
        ("#DIV/0!,1,2", "x needs a number"),
        ("1 2", "With no heading"),
        (",0.1,0.2,0.3", "With no heading"),
        ("\t0.1\t0.2", "x needs a number"),
        ("x,y,z,x,y,z,w\n1,2,3,0,0,0,1", "'x' is there twice"),
        ("x,y,z,roll,pitch,yaw\n1,2,3,0,0,0", "no column 'roll'"),
        ("x [cm],y [cm],z [cm]\n1,2,3", r"no column 'x \[cm\]'"),
        ("# px py pz qw qx qy qz\n1 2 3 1 0 0 0", "no column 'px'"),
        ("name x y z note\nPoint 1 0.1 0.2 0.3", "Use commas"),
        ("name,x,y,z,id\n0.1,0.2,0.3,4", "4 cells, and the heading has 5"),
        ("x,y,z\n0,1,0,2,0,3", "6 cells"),
        ("x,y,z,qx,qy,qz,qw\n1,2,3,0,0,,1", "qz needs a number"),
        ("x,y,z,note\n,,,later", "x needs a number"),
        ("x,y,z,wait [ms]\n1,2,3,500", r"no column 'wait \[ms\]'"),
        ("waist [deg],joints.z\n1,2", r"no column 'waist \[deg\]'"),
        ("waist,joints.z\n1,", "joints.z needs a number"),
        ("joints,waist,joints.z\nhome,1,2", "both a named pose and joint angles"),
        ("x,y,z,straight\n1,2,3,maybe", "straight needs 1 or 0"),
        ("x,y,z,speed\n1,2,3,50%", "speed needs a number"),
    ],
)
def test_an_ambiguous_table_is_refused(text, cause):
    with pytest.raises(PgArmError, match=rf"Line \d of a\.csv.*{cause}"):
        read(text)


def test_a_stream_that_ends_in_mid_line_is_refused():
    goals = parsed_waypoints(["0.1 0.2 0.35\n", "0.1 0.2 0."], "standard input")
    assert next(goals).position == [0.1, 0.2, 0.35]
    with pytest.raises(PgArmError, match="cut short"):
        next(goals)


def test_centimetres_are_refused_before_anything_moves(cli, released):
    Path("a.csv").write_text("0.2,0.1,0.2\n20,10,20\n")
    status, output, errors = cli("run", released.file.path, "--waypoints", "a.csv")
    assert (status, output) == (1, "") and "20 10 20 is 30 m from the origin" in errors
