"""A batch of reaching episodes. Both Gymnasium environments and the trainer are built on it."""

import dataclasses
from typing import Any

import numpy as np

from pg_arm_deploy.arrays import Array, float32
from pg_arm_deploy.checks import require
from pg_arm_deploy.errors import PgArmError
from pg_arm_envs.arm import Arm
from pg_arm_envs.control.law import ControlLaw, Memory
from pg_arm_envs.draws import Draws
from pg_arm_envs.one_thread import one_blas_thread
from pg_arm_envs.outcome import Outcome
from pg_arm_envs.settings import STOCK_HZ, EnvSettings
from pg_arm_envs.sim.fleet import Fleet
from pg_arm_envs.sim.world import Physics
from pg_arm_envs.tasks.reach import FINE_ERROR

MAX_ARMS = 4096
# Gravity's impulse grows with the step, and what the solver leaves of it shows as sag.
LONG_STEP_ITERATIONS = 120
REST_SPEED = 0.02  # of a joint's speed limit


class Episodes:
    """`count` arms, each in an episode of its own. The caller resets those that end.

    Args:
        workers: Processes that simulate, counting this one.
        replay_share: The share of episodes that repeat the start and goal of a failed one.

    Attributes:
        replayed: Which arms are repeating a failure, and so say little about the success rate.
        observation_parts: Where each named part lies in an observation.
    """

    def __init__(
        self, arm: Arm, settings: EnvSettings, count: int, workers: int = 1, replay_share: float = 0
    ) -> None:
        require(1 <= count <= MAX_ARMS, "The number of arms", count, f"from 1 to {MAX_ARMS}")
        require(workers >= 1, "workers", workers, "1 or more")
        self.arm, self.settings, self.count = arm, settings, count
        self.set_stride(1)
        self._fleet = Fleet(arm, count, workers)
        self.draws = Draws(arm, replay_share)

        shape = (count, len(arm.home))
        self.start, self.position, self.velocity = np.zeros((3, *shape))
        self.memory = Memory(*np.zeros((3, *shape), np.float32))
        self.goal, self.error = np.zeros((count, 3), np.float32), np.zeros(count, np.float32)
        self._full_step, self._ticks = np.zeros(shape, np.float32), np.zeros(count, int)
        self._placed, self.replayed, self._running = np.zeros((3, count), bool)

        parts = self.law.perceive(float32(self.position), self.goal, self.memory).parts
        ends = np.cumsum([0, *(part.shape[1] for part in parts.values())]).tolist()
        self.observation_parts = {name: slice(*ends[i : i + 2]) for i, name in enumerate(parts)}
        self.observation_size: int = ends[-1]

    def set_stride(self, stride: int) -> None:
        """Make each step last `stride` control ticks. Reset every episode afterwards."""
        self.stride, self.law = stride, ControlLaw.of(self.arm, self.settings, stride)
        hz = self.settings.control_hz // stride
        self._physics = Physics(hz, hz * self.settings.substeps)
        if stride == 1 and self._physics.physics_hz < STOCK_HZ:
            self._physics = dataclasses.replace(
                self._physics, solver_iterations=LONG_STEP_ITERATIONS
            )

    @one_blas_thread
    def reset(self, rows: Array, rng: np.random.Generator) -> Array:
        """Begin new episodes in `rows`; return their first observations."""
        start, goal, self.replayed[rows] = self.draws.draw(rng, len(rows))
        return self.begin(rows, start, goal)

    @one_blas_thread
    def begin(self, rows: Array, start: Array, goal: Array) -> Array:
        """As `reset`, from given joint positions to given goals."""
        self.start[rows] = self.position[rows] = start
        self.goal[rows], self.velocity[rows], self._ticks[rows] = goal, 0, 0
        self._placed[rows] = self._running[rows] = True
        memory = self.law.at_rest(float32(start))
        for whole, part in zip(self.memory, memory, strict=True):
            whole[rows] = part
        percept = self.law.perceive(float32(start), self.goal[rows], memory)
        self._full_step[rows], self.error[rows] = percept.full_step, percept.error[:, 0]
        return np.asarray(percept.observation())

    @one_blas_thread
    def step(self, action: Array) -> Outcome:
        """Take `action` (count, joints); values past ±1 count as ±1."""
        if action.shape != self.position.shape or not np.isfinite(action).all():
            found = "NaN or infinity" if action.shape == self.position.shape else action.shape
            raise PgArmError(
                f"Actions must be finite, of shape {self.position.shape}; got {found}."
            )
        last, last_error = self.memory, self.error
        self.memory = self.law.act(float32(action.clip(-1, 1)), self._full_step, last)
        self.position, self.velocity, collided = self._fleet.tick(
            self._physics,
            last.command,
            self.memory.command,
            self._placed,
            self.position,
            self.velocity,
        )
        self._placed[:] = False
        self._ticks += self.stride
        percept = self.law.perceive(float32(self.position), self.goal, self.memory)
        self._full_step, self.error = percept.full_step, percept.error[:, 0].copy()

        resting = np.all(np.abs(self.memory.step) < REST_SPEED * self.law.limiter.max_step, axis=1)
        succeeded = (self.error < FINE_ERROR) & resting & ~collided
        terminated = succeeded | collided
        truncated = (self._ticks >= self.settings.episode_ticks) & ~terminated
        failed = (collided | truncated) & self._running
        self.draws.remember(self.start[failed], self.goal[failed])
        self._running &= ~(terminated | truncated)

        terms = self._reward_terms(last, last_error, succeeded, collided)
        info = {"is_success": succeeded, "collided": collided, "error": self.error.copy()}
        info |= {f"reward_{name}": term for name, term in terms.items()}
        reward = np.sum(list(terms.values()), axis=0)
        return Outcome(percept.observation(), reward, terminated, truncated, info)

    def forget_contacts(self) -> None:
        """Drop PyBullet's cached contact points, the only state that a snapshot lacks."""
        self._placed[:] = True

    def snapshot(self) -> dict[str, Any]:
        """Restoring this goes on exactly as `forget_contacts` and carrying on would."""
        arrays = {name: array.copy() for name, array in self._arrays().items()}
        return arrays | self.draws.snapshot() | {"stride": self.stride}

    def restore(self, snapshot: dict[str, Any]) -> None:
        for name, array in self._arrays().items():
            array[...] = snapshot[name]
        self.draws.restore(snapshot)
        self.set_stride(snapshot["stride"])
        self.forget_contacts()

    def close(self) -> None:
        self._fleet.close()
        self.draws.close()

    def _arrays(self) -> dict[str, Array]:
        own = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return {name.lstrip("_"): array for name, array in own.items()} | self.memory._asdict()

    def _reward_terms(
        self, last: Memory, last_error: Array, succeeded: Array, collided: Array
    ) -> dict[str, Array]:
        terms = {"success": 1.0 * succeeded, "collision": -1.0 * collided}
        if self.settings.reward == "dense":
            change = (self.memory.step - last.step) / self.law.limiter.max_change
            terms["progress"] = self.law.task.cost(last_error) - self.law.task.cost(self.error)
            off_centre = self.law.off_centre(self.memory.command) ** 2
            terms["joint_limits"] = (
                -np.sum(np.square(off_centre**2), axis=1) / self._physics.control_hz
            )
            terms["acceleration"] = -np.mean(change**2, axis=1)
        return {name: getattr(self.settings.weights, name) * term for name, term in terms.items()}
