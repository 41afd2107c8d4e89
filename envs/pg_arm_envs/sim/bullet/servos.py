"""Arms under position servos in one PyBullet world."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.settings import STOCK_HZ
from pg_arm_envs.sim.bullet.client import pb, silenced
from pg_arm_envs.sim.bullet.scene_contacts import SceneContacts
from pg_arm_envs.sim.bullet.world import BulletWorld
from pg_arm_envs.sim.scene import SceneRows

STOCK_SOLVER_JOINTS = 7
LINKAGE_EFFORT = 10  # times the strongest motor's
MOVING, EVERYTHING = 1, -1  # collision group and mask


@dataclass(frozen=True)
class Physics:
    """How a control tick is simulated: in `substeps`, or by default at PyBullet's stock rate.

    Attributes:
        modelled: Leave PyBullet out, and move each joint as an unloaded servo would.
    """

    control_hz: float
    substeps: int | None = None
    modelled: bool = False

    @property
    def steps(self) -> int:
        return self.substeps or math.ceil(STOCK_HZ / self.control_hz)


class StepInput(NamedTuple):
    """One tick, a row an arm.

    Attributes:
        targets: The servo's target at each physics step, (arms, steps, joints).
        gain: The share of its error that the servo removes in a step.
        placed: Which arms are first put at `position` and `velocity`, and given `payload` [kg].
            What they do then depends on nothing that came before.
        shapes: With `carried`, as in `SceneRows`.
    """

    targets: Array
    gain: Array
    placed: Array
    position: Array
    velocity: Array
    payload: Array
    shapes: Array
    carried: Array

    def of(self, rows: slice) -> "StepInput":
        return StepInput(*(column[rows] for column in self))


class ServoWorld:
    """`count` arms that cannot touch each other.

    A mimic joint has a servo of its own, which mirrors its leader's: PyBullet's gears slip by
    tenths of a radian across the light links of a linkage.
    """

    def __init__(self, arm: Arm, count: int, coarse: bool = False) -> None:
        self.world = world = BulletWorld(arm.rig, arm.ignored_pairs, count)
        if coarse or len(world.joints) > STOCK_SOLVER_JOINTS or arm.description.has_mimics:
            # The stock solver falls short of a long step's impulses, and of a long chain's, so
            # that joints give way. The direct one is exact, and quicker than more iterations.
            with silenced():
                pb.setPhysicsEngineParameter(
                    constraintSolverType=pb.CONSTRAINT_SOLVER_LCP_DANTZIG,
                    globalCFM=1e-9,
                    physicsClientId=world.client,
                )
        self._scene = SceneContacts(world)
        self._efforts, self._payloads = _efforts(arm), np.zeros(count)
        self._row_of = {body: row for row, body in enumerate(world.arms)}
        self._hand = world.links[arm.description.tool_segment - 1]
        self._mass, _, self._inertia, *_ = pb.getDynamicsInfo(
            world.arms[0], self._hand, world.client
        )
        for body in world.arms:
            for link, speed in zip(world.links, _top_speeds(arm), strict=True):
                # Only this call takes a top speed, which then outlasts the array calls.
                pb.setJointMotorControl2(
                    body,
                    link,
                    pb.POSITION_CONTROL,
                    maxVelocity=speed,
                    physicsClientId=world.client,
                )

    def tick(self, physics: Physics, orders: StepInput) -> tuple[Array, Array, Array]:
        """Return position, velocity and whether each arm collided.

        PyBullet finds contacts as a step begins, so it reports a touch of the cell, or of the arm
        itself, one physics step late.
        """
        for row in np.flatnonzero(orders.placed).tolist():
            self._place(row, orders)
        self._scene.arrange(SceneRows(orders.shapes, orders.carried))
        arms, client = self.world.arms, self.world.client
        hz = physics.control_hz * physics.steps
        pb.setTimeStep(1 / hz, client)
        links = self.world.links
        gains = orders.gain[:, None].repeat(len(links), 1).tolist()
        collided = np.zeros(len(arms), bool)
        steps = self.world.with_mimics(orders.targets).swapaxes(0, 1).tolist()
        for targets in steps:
            for body, target, gain in zip(arms, targets, gains, strict=True):
                pb.setJointMotorControlArray(
                    body,
                    links,
                    pb.POSITION_CONTROL,
                    target,
                    forces=self._efforts,
                    positionGains=gain,
                    physicsClientId=client,
                )
            pb.stepSimulation(client)
            for contact in pb.getContactPoints(physicsClientId=client):
                if contact[8] < 0 or contact[9] > 0:  # overlapping, or pressing
                    collided[self._row_of[min(contact[1:3])]] = True
            if targets is steps[-1] or not self._scene.is_empty:
                position, velocity = self._joint_states()
                collided |= self._scene.touching(position)
        return position, velocity, collided

    def close(self) -> None:
        self.world.close()

    def _joint_states(self) -> tuple[Array, Array]:
        """The controlled joints' positions and velocities, each (arms, joints)."""
        arms, joints, client = self.world.arms, self.world.joints, self.world.client
        states = [state for body in arms for state in pb.getJointStates(body, joints, client)]
        angles, speeds, *_ = zip(*states, strict=True)
        return np.reshape(angles, (len(arms), -1)), np.reshape(speeds, (len(arms), -1))

    def _place(self, row: int, orders: StepInput) -> None:
        body, client = self.world.arms[row], self.world.client
        self.world.pose(orders.position[row].tolist(), row, orders.velocity[row].tolist())
        if (payload := orders.payload[row]) != self._payloads[row]:
            self._payloads[row] = payload
            pb.changeDynamics(
                body,
                self._hand,
                mass=self._mass + payload,
                localInertiaDiagonal=self._inertia,
                physicsClientId=client,
            )
        for link in self.world.links:
            # Setting a link's filter drops its cached contact points.
            pb.setCollisionFilterGroupMask(body, link, MOVING, EVERYTHING, client)


def _top_speeds(arm: Arm) -> list[float]:
    """For each moving joint."""
    motors = zip(arm.description.joints, arm.limits.velocity, strict=True)
    speeds = [joint.velocity or assumed for joint, assumed in motors]
    return (speeds @ np.abs(arm.description.coupling()[0])).tolist()


def _efforts(arm: Arm) -> list[float]:
    """For each moving joint. Separate servos do not share a load as a linkage does, so none in
    a linkage that carries the tool is held to its motor's effort."""
    description, ample = arm.description, LINKAGE_EFFORT * float(arm.limits.effort.max())
    efforts = dict(zip(description.joint_names, arm.limits.effort.tolist(), strict=True))
    chain = description.moving_joints[: description.tool_segment]
    efforts |= {joint.mimic.leader: ample for joint in chain if joint.mimic}
    return [efforts.get(joint.name, ample) for joint in description.moving_joints]
