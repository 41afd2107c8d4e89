"""Arms under position servos in one PyBullet world."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from pg_arm_deploy.arrays import Array
from pg_arm_envs.arm import Arm
from pg_arm_envs.settings import STOCK_HZ
from pg_arm_envs.sim.bullet import pb
from pg_arm_envs.sim.scene import Scene

STOCK_GAIN = 0.1  # of the servo's error that PyBullet removes in each step at STOCK_HZ
STOCK_ITERATIONS = 50
MOVING, EVERYTHING = 1, -1  # collision group and mask


@dataclass(frozen=True)
class Physics:
    """How finely a control tick is simulated. Both rates divide STOCK_HZ."""

    control_hz: int
    physics_hz: int = STOCK_HZ
    solver_iterations: int = STOCK_ITERATIONS

    @cached_property
    def servo(self) -> tuple[float, Array]:
        """The gain, and how far along the tick's ramp each step's target lies, (steps,).

        A coarse step stands for several stock ones, and ends where they would have ended.
        """
        ramp = np.linspace(0, 1, STOCK_HZ // self.control_hz + 1)[1:]
        stock_steps = STOCK_HZ // self.physics_hz
        weights = STOCK_GAIN * (1 - STOCK_GAIN) ** np.arange(stock_steps)[::-1]
        return float(weights.sum()), ramp.reshape(-1, stock_steps) @ weights / weights.sum()


class World:
    """`count` arms that cannot touch each other. Arrays have one row an arm."""

    def __init__(self, arm: Arm, count: int) -> None:
        self.scene = Scene(arm.rig, arm.ignored_pairs, count)
        self._efforts = arm.limits.effort.tolist()
        self._row_of = {body: row for row, body in enumerate(self.scene.arms)}
        for body in self.scene.arms:
            for index, joint in enumerate(arm.description.joints):
                # Only this call takes a top speed, which then outlasts the array calls.
                pb.setJointMotorControl2(
                    body,
                    index,
                    pb.POSITION_CONTROL,
                    maxVelocity=joint.velocity or arm.limits.velocity[index],
                    physicsClientId=self.scene.client,
                )

    def tick(
        self,
        physics: Physics,
        last_command: Array,
        command: Array,
        placed: Array,
        position: Array,
        velocity: Array,
    ) -> tuple[Array, Array, Array]:
        """Ramp the servos to `command`; return position, velocity and whether each arm collided.

        The arms marked in `placed` are first put at `position` and `velocity`, and what they do
        then depends on nothing that came before. PyBullet finds contacts as a step begins, so
        a touch is reported one physics step late.
        """
        for row in np.flatnonzero(placed):
            self._place(self.scene.arms[row], position[row], velocity[row])
        arms, joints, client = self.scene.arms, self.scene.joints, self.scene.client
        pb.setPhysicsEngineParameter(
            fixedTimeStep=1 / physics.physics_hz,
            numSolverIterations=physics.solver_iterations,
            physicsClientId=client,
        )
        gain, ramp = physics.servo
        gains, collided = [gain] * len(joints), np.zeros(len(arms), bool)
        for share in ramp:
            targets = (last_command + share * (command - last_command)).tolist()
            for body, target in zip(arms, targets, strict=True):
                pb.setJointMotorControlArray(
                    body,
                    joints,
                    pb.POSITION_CONTROL,
                    target,
                    forces=self._efforts,
                    positionGains=gains,
                    physicsClientId=client,
                )
            pb.stepSimulation(client)
            for contact in pb.getContactPoints(physicsClientId=client):
                if contact[8] < 0 or contact[9] > 0:  # overlapping, or pressing
                    collided[self._row_of[min(contact[1:3])]] = True
        states = [state for body in arms for state in pb.getJointStates(body, joints, client)]
        angles, speeds, *_ = zip(*states, strict=True)
        return np.reshape(angles, command.shape), np.reshape(speeds, command.shape), collided

    def close(self) -> None:
        self.scene.close()

    def _place(self, body: int, position: Array, velocity: Array) -> None:
        joints, client = self.scene.joints, self.scene.client
        angles, speeds = position[:, None].tolist(), velocity[:, None].tolist()
        pb.resetJointStatesMultiDof(body, joints, angles, speeds, physicsClientId=client)
        for link in joints:
            # Setting a link's filter drops its cached contact points.
            pb.setCollisionFilterGroupMask(body, link, MOVING, EVERYTHING, client)


class Shard:
    """Several worlds in one process, stepped as one."""

    def __init__(self, arm: Arm, sizes: list[int]) -> None:
        self._worlds = [World(arm, size) for size in sizes]
        self._rows = [slice(*ends) for ends in pairwise(np.cumsum([0, *sizes]))]

    def tick(self, physics: Physics, *columns: Array) -> list[Array]:
        results = [
            world.tick(physics, *(column[rows] for column in columns))
            for world, rows in zip(self._worlds, self._rows, strict=True)
        ]
        return [np.concatenate(column) for column in zip(*results, strict=True)]

    def close(self) -> None:
        for world in self._worlds:
            world.close()
