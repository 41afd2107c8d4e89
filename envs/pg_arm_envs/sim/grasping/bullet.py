"""Grasping in PyBullet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import STOCK_GAIN, STOCK_HZ
from pg_arm_envs.sim.bullet.client import pb, silenced
from pg_arm_envs.sim.bullet.servos import ServoWorld
from pg_arm_envs.sim.bullet.shape_bodies import ShapeBodies
from pg_arm_envs.sim.grasping.box import FRICTION, PAD_RADIUS, Box, supports
from pg_arm_envs.sim.grasping.fingers import with_fingers
from pg_arm_envs.sim.scene import SceneRows

# A box's friction is multiplied by a finger's.
PAD = {"lateralFriction": 1, "spinningFriction": PAD_RADIUS}
SOLVER_ITERATIONS = 150  # The direct solver is no use here: friction makes it jolt a held box.
MIRRORING_GAIN = 0.5  # of its distance from its leader that a finger makes up in a step


class BulletGrasping(ServoWorld):
    """A finger that mimics another follows where that one is, and not its target. So the two meet
    in the middle, and squeeze with the leader's effort.

    Args:
        start: Of the arm's joints and then the gripper's, as in every array here.
    """

    def __init__(self, arm: Arm, start: Array, boxes: Sequence[Box]) -> None:
        super().__init__(fingered := with_fingers(arm), 1)
        world, joints = self.world, fingered.description.moving_joints
        (self._body,), first_finger = world.arms, len(arm.description.moving_joints)
        self._mirrors = np.array(
            [i >= first_finger and bool(j.mimic) for i, j in enumerate(joints)]
        )
        for link in world.links[first_finger:]:
            pb.changeDynamics(self._body, link, **PAD, physicsClientId=world.client)
        if boxes:
            with silenced():
                pb.setPhysicsEngineParameter(
                    constraintSolverType=pb.CONSTRAINT_SOLVER_LCP_SI,
                    numSolverIterations=SOLVER_ITERATIONS,
                    physicsClientId=world.client,
                )
        world.pose(start.tolist())
        self._boxes = {self._added(box): box for box in boxes}
        self._supports = ShapeBodies(world.client)

    @property
    def position(self) -> Array:
        states = pb.getJointStates(self._body, self.world.joints, self.world.client)
        return np.array([state[0] for state in states])

    @property
    def boxes(self) -> list[Box]:
        poses = (pb.getBasePositionAndOrientation(body, self.world.client) for body in self._boxes)
        return [
            replace(box, position=np.array(position), orientation=np.array(orientation))
            for box, (position, orientation) in zip(self._boxes.values(), poses, strict=True)
        ]

    def follow(self, targets: Array, period: float, scene: SceneRows) -> bool:
        """One step of `period` [s] a row of `targets`. Did the arm touch anything but a box?"""
        world, collided = self.world, False
        self._scene.arrange(scene)
        if self._boxes:
            (shapes,) = scene.shapes
            self._supports.arrange(shapes[supports(shapes, self.boxes)])
        pb.setTimeStep(period, world.client)
        gain = 1 - (1 - STOCK_GAIN) ** (STOCK_HZ * period)
        gains = np.where(self._mirrors, MIRRORING_GAIN, gain).tolist()
        for target in world.with_mimics(targets):
            pb.setJointMotorControlArray(
                self._body,
                world.links,
                pb.POSITION_CONTROL,
                np.where(self._mirrors, world.with_mimics(self.position), target).tolist(),
                forces=self._efforts,
                positionGains=gains,
                physicsClientId=world.client,
            )
            pb.stepSimulation(world.client)
            for contact in pb.getContactPoints(self._body, physicsClientId=world.client):
                touches = contact[8] < 0 or contact[9] > 0  # overlapping, or pressing
                collided |= touches and contact[2] not in self._boxes
            collided |= bool(self._scene.touching(self.position[None])[0])
        return collided

    def _added(self, box: Box) -> int:
        client, half = self.world.client, (np.array(box.size) / 2).tolist()
        body: int = pb.createMultiBody(
            box.mass,
            pb.createCollisionShape(pb.GEOM_BOX, halfExtents=half, physicsClientId=client),
            basePosition=np.array(box.position, float),
            baseOrientation=np.array(box.orientation) / np.linalg.norm(box.orientation),
            physicsClientId=client,
        )
        pb.changeDynamics(body, -1, lateralFriction=FRICTION, physicsClientId=client)
        return body
