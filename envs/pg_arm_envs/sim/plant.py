"""Arms as a controller meets them: commands arrive late, and readings are imperfect."""

import math
from typing import Any

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.settings import STOCK_HZ, Disturbances, Simulator
from pg_arm_envs.sim.bullet.backend import BulletBackend
from pg_arm_envs.sim.bullet.servos import Physics, StepInput
from pg_arm_envs.sim.cheap_servos import CheapServos, quantised
from pg_arm_envs.sim.scene import SceneRows

DRAWN = ("delay_ms", "jitter_ms", "noise", "resolution", "gain", "payload", "dropped")


class Plant:
    """`count` arms, each with disturbances of its own, which are drawn when it is placed.

    Args:
        crowded: As for `BulletBackend`.

    Attributes:
        physics: It may be changed while the arms are at rest; with a delay, to a slower rate only.
        position: Where the joints truly are, (count, joints).
        reading: What their encoders last said.
    """

    def __init__(
        self,
        arm: Arm,
        count: int,
        physics: Physics,
        disturbances: Disturbances,
        workers: int = 1,
        simulator: Simulator = "pybullet",
        crowded: bool = False,
    ) -> None:
        self.physics = physics
        if simulator == "mujoco":
            from pg_arm_envs.sim.mujoco import MujocoBackend

            self._backend: BulletBackend | MujocoBackend = MujocoBackend(arm, count)
        else:
            coarse = physics.control_hz * physics.steps < STOCK_HZ
            self._backend = BulletBackend(
                arm.without_idle_pairs() if coarse else arm, count, workers, coarse, crowded
            )
        ranges = vars(disturbances.for_payload(arm.spare_payload))
        self._lowest, self._highest = np.transpose([ranges[name] for name in DRAWN])
        self._units = joint_units(arm.description, arm.reach)
        remembered = math.ceil(1e-3 * self._highest[:2].sum() * physics.control_hz) + 2
        shape = (count, len(arm.home))
        self.position, self.reading, self._velocity = np.zeros((3, *shape))
        self._commands = np.zeros((count, remembered, shape[1]))  # the newest first
        self._drawn = np.zeros((count, len(DRAWN)))
        self._placed = np.ones(count, bool)
        self._cheap = CheapServos(arm, count, disturbances) if disturbances.has_flaws else None

    def place(self, rows: Array | slice, starts: Array, rng: np.random.Generator) -> None:
        """Put the arms in `rows` at rest at `starts`."""
        self._drawn[rows] = rng.uniform(self._lowest, self._highest, (len(starts), len(DRAWN)))
        self.position[rows], self._commands[rows] = starts, starts[:, None]
        self._velocity[rows], self._placed[rows] = 0, True
        self.reading[rows] = self._measured(rows, rng)
        if self._cheap:
            self._cheap.place(rows, starts, rng)

    def follow(self, command: Array, scene: SceneRows | None, rng: np.random.Generator) -> Array:
        """Simulate one tick in `scene`, if any; return which arms, or parts, touched anything.

        Nothing touches on the model of the servo.
        """
        self._commands = np.concatenate([command[:, None], self._commands[:, :-1]], axis=1)
        targets, gain = self._servo(rng)
        if self._cheap:
            targets = self._cheap.rest_positions(targets, self.position, self._of("resolution"))
        count, collided = len(command), np.zeros(len(command), bool)
        if self.physics.modelled:
            for target in targets.swapaxes(0, 1):
                self.position = self.position + gain[:, None] * (target - self.position)
        else:
            state = (self._placed, self.position, self._velocity, self._of("payload"))
            self.position, self._velocity, collided = self._backend.tick(
                self.physics, StepInput(targets, gain, *state, *(scene or SceneRows.empty(count)))
            )
            self._placed = np.zeros(count, bool)
        arrived = rng.random(count) >= self._of("dropped")
        self.reading = np.where(arrived[:, None], self._measured(slice(None), rng), self.reading)
        return collided

    def forget_contacts(self) -> None:
        """Drop PyBullet's cached contact points, the only state that `arrays` lacks."""
        self._placed[:] = True

    def arrays(self) -> dict[str, Any]:
        names = ("position", "reading", "_velocity", "_commands", "_drawn")
        own = {name.lstrip("_"): getattr(self, name) for name in names}
        return own | (self._cheap.arrays() if self._cheap else {})

    def close(self) -> None:
        self._backend.close()

    def _of(self, disturbance: str) -> Array:
        return self._drawn[:, DRAWN.index(disturbance)]

    def _servo(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each physics step's target (count, steps, joints), and the servos' gains (count,).

        A coarse step stands for several of PyBullet's stock ones, and ends where they would have.
        """
        hz, count = self.physics.control_hz, len(self._drawn)
        fine = math.ceil(STOCK_HZ / hz)
        delay = 1e-3 * hz * (self._of("delay_ms") + rng.random(count) * self._of("jitter_ms"))
        age = delay[:, None, None] + np.arange(fine - 1, -1, -1) / fine
        shares = np.maximum(1 - np.abs(age - np.arange(self._commands.shape[1])[:, None]), 0)
        shares = shares.reshape(count, -1, self.physics.steps, fine // self.physics.steps)
        kept = (1 - self._of("gain")[:, None]) ** (STOCK_HZ / (hz * fine))
        weights = (1 - kept) * kept ** np.arange(shares.shape[3])[::-1]
        gain = weights.sum(axis=1)
        blend = np.einsum("chsf,cf->csh", shares, weights / gain[:, None])
        return blend @ self._commands, gain

    def _measured(self, rows: Array | slice, rng: np.random.Generator) -> Array:
        position = self.position[rows]
        noise, step = (self._of(name)[rows, None] * self._units for name in ("noise", "resolution"))
        return quantised(position + noise * rng.standard_normal(position.shape), step)
