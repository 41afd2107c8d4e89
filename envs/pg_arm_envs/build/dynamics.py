"""What an arm's motors need to hold and to accelerate it."""

from dataclasses import dataclass, replace

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.workcell import GRAVITY
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.sim.bullet.world import BulletWorld

# The share of poses in which the motors must keep up with every joint accelerating at once,
# each in the worst direction. The rest are rare, and need that unlucky choice too.
COVERED_POSES = 0.9
MIN_SHARE = 0.02


@dataclass(frozen=True)
class Loads:
    """Gravity's torques (poses, joints) and the mass matrices, and what a kilogram at the tool
    adds to each. All are magnitudes."""

    gravity: Array
    mass: Array
    gravity_per_kg: Array
    mass_per_kg: Array

    @classmethod
    def measure(cls, scene: BulletWorld, positions: Array, jacobians: Array) -> "Loads":
        arm, client, rest = scene.arms[0], scene.client, [0.0] * positions.shape[1]
        rows = positions.tolist()
        gravity = [pb.calculateInverseDynamics(arm, q, rest, rest, 0, client) for q in rows]
        mass = [pb.calculateMassMatrix(arm, q, 0, client) for q in rows]
        gravity_per_kg, mass_per_kg = GRAVITY * scene.rig.up @ jacobians, jacobians.mT @ jacobians
        return cls(np.abs(gravity), np.abs(mass), np.abs(gravity_per_kg), np.abs(mass_per_kg))

    def carrying(self, payload: float) -> "Loads":
        gravity = self.gravity + payload * self.gravity_per_kg
        return replace(self, gravity=gravity, mass=self.mass + payload * self.mass_per_kg)

    def heaviest_payload(self, effort: Array) -> float:
        """What motors of `effort` can just hold at the tool [kg]."""
        payloads = (effort - self.gravity) / (self.gravity_per_kg + 1e-9)
        return float(np.quantile(payloads, 1 - COVERED_POSES, axis=0).min())

    def effort_for(self, acceleration: Array) -> Array:
        """The effort that each motor needs for `acceleration` of all joints, in the worst pose."""
        return np.asarray((self.gravity + self.mass @ acceleration).max(axis=0))

    def holding_effort(self) -> Array:
        return np.asarray(np.quantile(self.gravity, COVERED_POSES, axis=0))

    def acceleration_for(self, effort: Array, ceiling: Array) -> Array:
        """The largest share of `ceiling` that motors of `effort` can all follow."""
        shares = (effort - self.gravity) / (self.mass @ ceiling)
        share = np.quantile(shares, 1 - COVERED_POSES, axis=0).min()
        return ceiling * float(np.clip(share, MIN_SHARE, 1))
