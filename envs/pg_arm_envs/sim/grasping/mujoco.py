"""Grasping in MuJoCo."""

import math
import xml.etree.ElementTree as ET
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pg_arm_assets.urdf.writer import words
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import STOCK_GAIN, STOCK_HZ
from pg_arm_envs.sim.grasping.box import FRICTION, PAD_RADIUS, Box, supports
from pg_arm_envs.sim.grasping.fingers import with_fingers
from pg_arm_envs.sim.mjcf import LONGEST_STEP, MEETS_BOXES, MEETS_PARTS, RIGID, write_mjcf
from pg_arm_envs.sim.mujoco import MujocoBackend
from pg_arm_envs.sim.mujoco_scene import MujocoScene, mujoco
from pg_arm_envs.sim.scene import SceneRows

SQUEEZE = 0.1  # of its stroke, by which a finger must be held back to exert its whole effort
FRICTION_HARDNESS = 100  # beside a contact's own; at MuJoCo's 1, a held box creeps


class MujocoGrasping(MujocoBackend):
    """As `BulletGrasping`, with the servos of `MujocoBackend`."""

    def __init__(self, arm: Arm, start: Array, boxes: Sequence[Box]) -> None:
        super().__init__(fingered := with_fingers(arm), 0)
        self._model = model = mujoco.MjModel.from_xml_string(_with_boxes(fingered, boxes))
        model.opt.impratio, model.opt.cone = FRICTION_HARDNESS, mujoco.mjtCone.mjCONE_ELLIPTIC
        self._state, self._boxes = mujoco.MjData(model), list(boxes)
        self._state.qpos[: len(self._offset)] = start @ self._coupling + self._offset
        self._first_box = model.nbody - len(boxes)
        self._scene = MujocoScene(model, fingered.description)

        limits, fingers = fingered.limits, slice(len(arm.home), None)
        stiffness = self._inertia * (2 * STOCK_GAIN * STOCK_HZ) ** 2
        stiffness[fingers] = (limits.effort / (SQUEEZE * (limits.upper - limits.lower)))[fingers]
        damping = 2 * np.sqrt(stiffness * self._inertia)
        model.actuator_gainprm[:, 0] = stiffness
        model.actuator_biasprm[:, 1:3] = -np.column_stack([stiffness, damping])

    @property
    def position(self) -> Array:
        return np.array(self._state.qpos[self._driven])

    @property
    def boxes(self) -> list[Box]:
        poses = np.reshape(self._state.qpos[len(self._offset) :], (-1, 7))
        return [
            replace(box, position=pose[:3].copy(), orientation=np.roll(pose[3:], -1))
            for box, pose in zip(self._boxes, poses, strict=True)
        ]

    def follow(self, targets: Array, period: float, scene: SceneRows) -> bool:
        model, state, collided = self._model, self._state, False
        steps = math.ceil(period / LONGEST_STEP)
        model.opt.timestep = period / steps
        (shapes,), (carried,) = scene
        self._scene.arrange(shapes, carried, supports(shapes, self.boxes))
        for state.ctrl[:] in targets:
            mujoco.mj_step(model, state, steps)
            bodies = model.geom_bodyid[state.contact.geom]
            collided |= bool((bodies < self._first_box).all(axis=1).any())
            collided |= self._scene.carried_touches(state)
        return collided


def _with_boxes(arm: Arm, boxes: Sequence[Box]) -> str:
    """They come last, so that the arm's joints, bodies and shapes keep their numbers."""
    root = ET.fromstring(write_mjcf(arm))
    (world,) = root.findall("worldbody")
    for box in boxes:
        place = {"pos": words(np.ravel(box.position)), "quat": words(np.roll(box.orientation, 1))}
        body = ET.SubElement(world, "body", place)
        ET.SubElement(body, "freejoint")
        shape = {"type": "box", "size": words(np.ravel(box.size) / 2), "mass": words([box.mass])}
        # With a contact of the usual softness, a box slips outwards while the arm swings.
        shape |= {"solref": RIGID["solref"], "priority": "1"}
        shape |= {"contype": str(MEETS_PARTS | MEETS_BOXES), "conaffinity": str(MEETS_BOXES)}
        ET.SubElement(
            body, "geom", shape, condim="4", friction=words([FRICTION, FRICTION * PAD_RADIUS])
        )
    return ET.tostring(root, "unicode")
