"""Stand-ins for the makers' files: their joints and limits, with rods for links."""

from math import pi
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import urdfs

QUARTER = pi / 2


class Joint(NamedTuple):
    """It turns about z. `mass` is its child's [kg]."""

    name: str
    xyz: tuple
    rpy: tuple
    lower: float
    upper: float
    velocity: float
    effort: float
    mass: float


SO101 = [
    Joint("shoulder_pan", (0.0388, 0, 0.0624), (pi, 0, -pi), -1.92, 1.92, 10, 10, 0.1),
    Joint("shoulder_lift", (-0.0304, -0.0183, -0.0542), (-QUARTER, -QUARTER, 0),
          -1.745, 1.745, 10, 10, 0.103),
    Joint("elbow_flex", (-0.1126, -0.028, 0), (0, 0, QUARTER), -1.69, 1.69, 10, 10, 0.104),
    Joint("wrist_flex", (-0.1349, 0.0052, 0), (0, 0, -QUARTER), -1.658, 1.658, 10, 10, 0.079),
    Joint("wrist_roll", (0, -0.0611, 0.0181), (QUARTER, 0.0487, pi), -2.744, 2.841, 10, 10, 0.099),
]  # fmt: skip
FR3 = [
    Joint("fr3_joint1", (0, 0, 0.333), (0, 0, 0), -2.9007, 2.9007, 2.62, 87, 2.93),
    Joint("fr3_joint2", (0, 0, 0), (-QUARTER, 0, 0), -1.8361, 1.8361, 2.62, 87, 2.94),
    Joint("fr3_joint3", (0, -0.316, 0), (QUARTER, 0, 0), -2.9007, 2.9007, 2.62, 87, 2.24),
    Joint("fr3_joint4", (0.0825, 0, 0), (QUARTER, 0, 0), -3.077, -0.1169, 2.62, 87, 2.62),
    Joint("fr3_joint5", (-0.0825, 0.384, 0), (-QUARTER, 0, 0), -2.8763, 2.8763, 5.26, 12, 2.33),
    Joint("fr3_joint6", (0, 0, 0), (QUARTER, 0, 0), 0.4398, 4.6216, 4.18, 12, 1.82),
    Joint("fr3_joint7", (0.088, 0, 0), (QUARTER, 0, 0), -3.0508, 3.0508, 5.26, 12, 1.39),
]
UR5E = [
    Joint("shoulder_pan_joint", (0, 0, 0.1625), (0, 0, pi), -2 * pi, 2 * pi, pi, 150, 3.76),
    Joint("shoulder_lift_joint", (0, 0, 0), (QUARTER, 0, 0), -2 * pi, 2 * pi, pi, 150, 8.06),
    Joint("elbow_joint", (-0.425, 0, 0), (0, 0, 0), -pi, pi, pi, 150, 2.85),
    Joint("wrist_1_joint", (-0.3922, 0, 0.1333), (0, 0, 0), -2 * pi, 2 * pi, pi, 28, 1.37),
    Joint("wrist_2_joint", (0, -0.0997, 0), (QUARTER, 0, 0), -2 * pi, 2 * pi, pi, 28, 1.3),
    Joint("wrist_3_joint", (0, 0.0996, 0), (QUARTER, pi, pi), -2 * pi, 2 * pi, pi, 28, 0.37),
]


class Arm(NamedTuple):
    """`radius` is the links' [m]."""

    joints: list
    radius: float
    tool: str
    tool_xyz: tuple
    tool_rpy: tuple

    def urdf(self):
        parts = [self._link("link0", self.joints[0].xyz, 1.0)]
        for number, (joint, end) in enumerate(zip(self.joints, self._ends(), strict=True)):
            limit = " ".join(f'{key}="{getattr(joint, key)}"' for key in joint._fields[3:7])
            child, place = f"link{number + 1}", {"xyz": _text(joint.xyz), "rpy": _text(joint.rpy)}
            parts += [
                self._link(child, end, joint.mass),
                urdfs.joint(
                    joint.name,
                    f"link{number}",
                    child,
                    axis="0 0 1",
                    limit=f"<limit {limit}/>",
                    **place,
                ),
            ]
        tool = urdfs.frame(self.tool, child, _text(self.tool_xyz), _text(self.tool_rpy))
        return urdfs.robot(*parts, tool)

    def mjcf(self, armature, friction):
        """For a torque loop, whose behaviour the motors' inertia and friction decide."""
        bodies = ""
        links = zip(self.joints, self._ends(), armature, friction, strict=True)
        for number, (joint, end, inertia, loss) in reversed(list(enumerate(links, 1))):
            bodies = (
                f'<body name="fr3_link{number}" pos="{_text(joint.xyz)}" '
                f'euler="{_text(joint.rpy)}">'
                f'<joint name="{joint.name}" armature="{inertia}" frictionloss="{loss}"/>'
                f'<geom size="0.1" pos="{_text(np.divide(end, 2))}" mass="{joint.mass}" '
                f'contype="0" conaffinity="0"/>{bodies}</body>'
            )
        header = '<compiler angle="radian" eulerseq="XYZ"/><option integrator="implicitfast"/>'
        return f"<mujoco>{header}<worldbody>{bodies}</worldbody></mujoco>"

    def tool_position(self, angles):
        """Worked out apart from the policy's own kinematics. `angles` may have a batch axis."""
        point = np.array(self.tool_xyz)
        for joint, angle in zip(self.joints[::-1], np.transpose(angles)[::-1], strict=True):
            about_z = Rotation.from_rotvec(np.multiply.outer(angle, (0, 0, 1)))
            turn = Rotation.from_euler("xyz", joint.rpy) * about_z
            point = joint.xyz + turn.apply(point)
        return point

    def _ends(self):
        return [joint.xyz for joint in self.joints[1:]] + [np.multiply(self.tool_xyz, 0.9)]

    def _link(self, name, end, mass):
        length = np.linalg.norm(end)
        tilt, heading = np.arctan2(np.hypot(*end[:2]), end[2]), np.arctan2(end[1], end[0])
        origin = f'<origin xyz="{_text(np.divide(end, 2))}" rpy="0 {tilt} {heading}"/>'
        rod = f'<cylinder radius="{self.radius}" length="{max(length, self.radius)}"/>'
        along = mass * self.radius**2 / 2
        across = along + mass * length**2 / 12
        inertia = f'ixx="{across}" iyy="{across}" izz="{along}" ixy="0" ixz="0" iyz="0"'
        return (
            f'<link name="{name}"><collision>{origin}<geometry>{rod}</geometry></collision>'
            f'<inertial>{origin}<mass value="{mass}"/><inertia {inertia}/></inertial></link>'
        )


def _text(numbers):
    return " ".join(str(float(number)) for number in numbers)


ARMS = {
    "so101": Arm(SO101, 0.012, "gripper_frame_link", (-0.0079, -0.0002, -0.0981), (0, pi, 0)),
    "franka": Arm(FR3, 0.035, "fr3_hand_tcp", (0, 0, 0.2104), (0, 0, -pi / 4)),
    "ros2": Arm(UR5E, 0.03, "tool0", (0, 0, 0), (0, 0, 0)),
}
