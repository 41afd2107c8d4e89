"""What an arm's motors can hold, and how fast they can make it go."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from pg_arm_assets.description import Description
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.kinematics.dynamics import gravity_efforts, inverse_dynamics, mass_matrices
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.model.workcell import carrying

HELD_SHARE = 0.9  # of the configurations; many small arms cannot hold themselves at full stretch
WORST_SHARE = 0.05  # of the moves: the motors keep up with the average of the hardest so many
MOVES_EACH = 6  # tried in each configuration
USABLE_EFFORT = 0.97  # The rest is for the rotor's inertia.
MIN_HEADROOM = 0.15  # of the effort; where gravity leaves less, going slower would not help
DAMPING_SHARE = 0.7  # of what gravity leaves, that damping may take at top speed
MIN_SHARE = 0.02  # of a joint's ceiling


@dataclass(frozen=True)
class Loads:
    """An arm under `gravity` (3,) [m/s²], tried at the free `positions` (count, joints)."""

    description: Description
    gravity: Array
    positions: Array

    def carrying(self, payload: float) -> "Loads":
        return replace(self, description=carrying(self.description, payload))

    def holding_effort(self) -> Array:
        return np.asarray(np.quantile(self._weight(), HELD_SHARE, axis=0))

    def heaviest_payload(self, effort: Array) -> float:
        """What motors of `effort` can just hold at the tool [kg]."""
        jacobian = Kinematics.of(self.description).forward(self.positions).jacobian
        payloads = (effort - self._weight()) / (np.abs(self.gravity @ jacobian) + 1e-9)
        return float(np.quantile(payloads, 1 - HELD_SHARE, axis=0).min())

    def effort_for(self, velocity: Array, acceleration: Array) -> Array:
        """What each motor needs at worst for `acceleration` of all the joints at once."""
        inertial = np.abs(mass_matrices(self.description, self.positions)) @ acceleration
        return np.asarray((self._weight() + inertial).max(axis=0) + self._damping() * velocity)

    def top_speed(self, effort: Array) -> Array:
        """The speed at which damping still leaves each motor some effort to accelerate with."""
        spare = np.maximum(effort - self.holding_effort(), MIN_HEADROOM * effort)
        return DAMPING_SHARE * spare / np.maximum(self._damping(), 1e-12)

    def acceleration_for(self, effort: Array, velocity: Array, ceiling: Array) -> Array:
        """The limits a ≤ `ceiling` that the motors can follow, with the least Σ ceiling / a.

        Moves are straight in joint space, so in a direction u with max |uᵢ| = 1 the joints
        accelerate or brake at u∘a. Each motor needs |M·(u∘a)| + |c + g + D·q̇| ≤ effort.
        """
        rng, positions = np.random.default_rng(0), self.positions
        directions = rng.triangular(-1, 0, 1, (MOVES_EACH, *positions.shape))
        directions /= np.abs(directions).max(axis=2, keepdims=True)
        speeds = directions * velocity * rng.random((*directions.shape[:2], 1))
        bias = inverse_dynamics(self.description, self.gravity, positions, speeds, 0 * speeds)
        taken = np.minimum(np.abs(bias) / effort, 1 - MIN_HEADROOM).reshape(-1, len(effort))
        demand = mass_matrices(self.description, positions) * (directions * ceiling)[:, :, None]
        demand = demand.reshape(-1, len(effort), len(effort)) / effort[:, None]
        worst = int(WORST_SHARE * len(demand))

        def slack(shares: Array) -> Array:
            loads = np.partition(taken + np.abs(demand @ shares), -worst, axis=0)[-worst:]
            return USABLE_EFFORT - loads.mean(axis=0)

        # The problem is convex, so its one optimum is found from any start.
        shares = minimize(
            lambda shares: np.mean(1 / shares),
            np.full(len(effort), 0.5),
            method="SLSQP",
            bounds=len(effort) * [(MIN_SHARE, 1)],
            constraints={"type": "ineq", "fun": slack},
            tol=1e-5,
        ).x
        # Should the search have stopped short, every joint gives way alike.
        while slack(shares).min() < -1e-3 and shares.max() > MIN_SHARE:
            shares = np.maximum(0.95 * shares, MIN_SHARE)
        return ceiling * shares.round(3)

    def _weight(self) -> Array:
        return np.abs(gravity_efforts(self.description, self.gravity, self.positions))

    def _damping(self) -> Array:
        coupling, _ = self.description.coupling()
        return coupling**2 @ [joint.damping for joint in self.description.moving_joints]
