"""For each driver: the folder that a reader of its page would have, and the arm's counterpart."""

import json
import subprocess
import sys

import numpy as np

from hardware.descriptions import ARMS
from hardware.pages import Page
from hardware.processes import Counterpart, Runtime

TOOL_DOWN = (1, 0, 0, 0)
ARRIVED = 0.001  # m


class Rig:
    """
    Attributes:
        args: The driver's arguments, which the page calls $ARM.
        region: Two corners of a box in which the tool can point down [m].
    """

    name: str
    runtime_environment = counterpart_environment = "runtime"
    args: str
    region: tuple

    def __init__(self, folder):
        self.folder, self.arm = folder, ARMS[self.name]
        self.page = Page(self.name, {"ARM": self.args})
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in (self.page.files() | self.files()).items():
            (folder / name).write_text(content)
        (self._training,) = self.page.commands("pg-arm", "train")
        self.policy = self._training[self._training.index("--out") + 1]

    def train(self, *flags):
        """By the page's command, on a stand-in for the maker's file, unless that has been done."""
        if not (self.folder / self.policy / "policy.onnx").exists():
            urdf = self.folder / self._training[self._training.index("--robot") + 1]
            urdf.parent.mkdir(parents=True, exist_ok=True)
            urdf.write_text(self.description())
            command = [sys.executable, "-m", "pg_arm", *self._training[1:], *flags]
            training = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
            assert training.returncode == 0, training.stderr[-2000:]
        return self

    def description(self):
        return self.arm.urdf()

    def files(self):
        return {}

    def counterpart(self, **settings):
        script, settings = f"{self.name}_arm.py", self.settings() | settings
        return Counterpart(self.counterpart_environment, script, self.folder, settings)

    def runtime(self, *words):
        return Runtime(self.runtime_environment, words, self.folder)

    def command(self, verb, *flags, args=()):
        """`args` are more driver arguments; of two with one name, the later counts."""
        driver = ["--driver", self.name, "--driver-args", *self.args.split(), *args]
        return self.runtime("pg-arm-deploy", verb, self.policy, *driver, *flags)

    def run(self, points, *flags, args=(), straight=False):
        """Through `points`, with the tool down. From the first on, the moves may be straight."""
        rows = [[*point, *TOOL_DOWN, straight and leg > 0] for leg, point in enumerate(points)]
        heading = "x,y,z,qx,qy,qz,qw,straight"
        np.savetxt(self.folder / "goals.csv", rows, "%g", ",", header=heading, comments="")
        return self.command("run", "--waypoints", "goals.csv", "--json", *flags, args=args)

    def points(self, count, seed=0):
        return np.random.default_rng(seed).uniform(*self.region, (count, 3))

    def tool_path(self, states):
        return self.arm.tool_position([state["position"] for state in states])

    def straying(self, states, start, end):
        """The tool's largest distance from a line, from when it first came to `start` [m]."""
        path, line = self.tool_path(states) - start, np.subtract(end, start)
        arrival = np.flatnonzero(np.linalg.norm(path, axis=1) < ARRIVED)[0]
        return np.linalg.norm(np.cross(path[arrival:], line), axis=1).max() / np.linalg.norm(line)

    def miss(self, state, point):
        """From the counterpart's tool to `point` [m]."""
        return np.linalg.norm(self.arm.tool_position(state["position"]) - point)


class So101Rig(Rig):
    name = "so101"
    args = "port=./bus calibration=follower.json"
    region = ((0.19, -0.07, 0.035), (0.24, 0.07, 0.06))

    def files(self):
        offsets = (-1470, 912, 35, -640, 1803, 1210)
        ranges = ((742, 3310), (851, 3190), (890, 3102), (902, 3180), (0, 4095), (2031, 3490))
        names = [*(joint.name for joint in self.arm.joints), "gripper"]
        keys = ("id", "drive_mode", "homing_offset", "range_min", "range_max")
        rows = [(n + 1, 0, offsets[n], *ranges[n]) for n in range(len(names))]
        entries = [dict(zip(keys, row, strict=True)) for row in rows]
        motors = dict(zip(names, entries, strict=True))
        return {"follower.json": json.dumps(motors, indent=4)}

    def settings(self):
        return {"port": "bus", "calibration": "follower.json", "start": [0.5, -0.2, 0.2, 1.2, 0]}


class Ros2Rig(Rig):
    name = runtime_environment = counterpart_environment = "ros2"
    args = "gripper_controller=gripper_controller gripper_range=0.8,0"
    region = ((0.4, -0.15, 0.15), (0.55, 0.15, 0.35))

    def description(self):
        arguments = '<xacro:arg name="ur_type" default=""/><xacro:arg name="name" default=""/>'
        opening = 'xmlns:xacro="http://www.ros.org/wiki/xacro" name="$(arg name) $(arg ur_type)">'
        return self.arm.urdf().replace('name="test">', opening + arguments)

    def settings(self):
        joints = [joint.name for joint in self.arm.joints]
        return {"joints": joints, "start": [0.1, -1.57, 1.57, -1.57, -1.57, 1.57]}


class FrankaRig(Rig):
    name, counterpart_environment = "franka", "franka-sim"
    args = "host=127.0.0.1 realtime=false"
    region = ((0.45, -0.15, 0.25), (0.6, 0.15, 0.45))

    def files(self):
        armature = 4 * [0.195] + 3 * [0.074]  # kg·m²
        friction = 4 * [1.137] + [0.763, 0.44, 0.248]  # N·m
        return {"fr3.xml": self.arm.mjcf(armature, friction)}

    def settings(self):
        return {"model": "fr3.xml"}


RIGS = {rig.name: rig for rig in (So101Rig, Ros2Rig, FrankaRig)}
