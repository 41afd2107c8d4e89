"""A batch of episodes. Both Gymnasium environments and the trainer are built on it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pg_arm_deploy.arrays import Array, float32
from pg_arm_deploy.checks import require
from pg_arm_deploy.errors import PgArmError
from pg_arm_deploy.goals import ANGLE_TOLERANCE
from pg_arm_envs.arm import Arm
from pg_arm_envs.control.law import ControlLaw, Percept
from pg_arm_envs.control.task import Cases, Goal, spheres_of
from pg_arm_envs.draws import Draws, rows_of
from pg_arm_envs.one_thread import one_blas_thread
from pg_arm_envs.outcome import Outcome
from pg_arm_envs.rewards import FINE_SHARE, reward_terms
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.sim.plant import Plant
from pg_arm_envs.sim.world import Physics

MAX_ARMS = 4096
REST_SPEED = 0.02  # of a joint's speed limit


class Episodes:
    """`count` arms, each in an episode of its own. The caller resets those that end.

    Args:
        workers: Processes that simulate, counting this one.
        replay_share: The share of episodes that repeat the start and goal of a failed one.

    Attributes:
        error: Each tool's true distance from its goal [m].
        replayed: Which arms are repeating a failure, and so say little about the success rate.
        observation_parts: Where each named part lies in an observation.
    """

    def __init__(
        self,
        arm: Arm,
        task: str,
        settings: EnvSettings,
        count: int,
        workers: int = 1,
        replay_share: float = 0,
    ) -> None:
        require(1 <= count <= MAX_ARMS, "The number of arms", count, f"from 1 to {MAX_ARMS}")
        require(workers >= 1, "workers", workers, "1 or more")
        heaviest = settings.disturbances.for_payload(arm.spare_payload).payload
        allowed = (
            f"at most cell.spare_payload, {arm.spare_payload:g} kg, which the limits allow for"
        )
        require(max(heaviest or ()) <= arm.spare_payload, "disturbances.payload", heaviest, allowed)
        self.arm, self.settings, self.count, self._task = arm, settings, count, task
        self.law, self.stride = ControlLaw.of(arm, task, settings), 1
        self._laws = {1: self.law}
        physics = Physics(settings.control_hz, settings.substeps)
        self.plant = Plant(arm, count, physics, settings.disturbances, workers)
        self.draws = Draws(arm, self.law.task, settings.max_obstacles, 1.0, replay_share, count)

        self._rng = np.random.default_rng(0)
        self._cases = rows_of(self.draws.fresh(self._rng, 1), np.zeros(count, int))
        self._ticks, self.error = np.zeros(count, int), np.zeros(count, np.float32)
        self.replayed, self._running = np.zeros((2, count), bool)
        reading = float32(self._cases["start"])
        self._percept, parts = self.law.perceive_in_parts(
            reading, self.goal, self.law.at_rest(reading)
        )
        ends = np.cumsum([0, *(part.shape[1] for part in parts.values())]).tolist()
        self.observation_parts = {name: slice(*ends[i : i + 2]) for i, name in enumerate(parts)}
        self.observation_size: int = ends[-1]

    @property
    def goal(self) -> Goal:
        return self.law.task.goal_at(self._cases, self._ticks / self.settings.control_hz)

    @property
    def command(self) -> Array:
        return np.asarray(self._percept.memory.command)

    def case(self, row: int) -> tuple[Cases, float]:
        """One arm's case, as a batch of one, and how far into it that arm is [s]."""
        return rows_of(self._cases, slice(row, row + 1)), self._ticks[
            row
        ] / self.settings.control_hz

    def set_stage(self, stride: int, modelled: bool) -> None:
        """Make each step last `stride` control ticks, on the servo's model or in PyBullet.

        Reset every episode afterwards.
        """
        if stride not in self._laws:
            self._laws[stride] = ControlLaw.of(self.arm, self._task, self.settings, stride)
        self.stride, self.law = stride, self._laws[stride]
        hz = self.settings.control_hz // stride
        self.plant.physics = Physics(hz, self.settings.substeps, modelled)

    @one_blas_thread
    def reset(self, rows: Array, rng: np.random.Generator) -> Array:
        """Begin new episodes in `rows`; return their first observations."""
        cases, self.replayed[rows] = self.draws.draw(rng, len(rows))
        return self.begin(rows, cases, rng)

    @one_blas_thread
    def begin(self, rows: Array, cases: Cases, rng: np.random.Generator) -> Array:
        """As `reset`, with given cases. `rng` goes on to disturb the steps."""
        for name, column in cases.items():
            self._cases[name][rows] = column
        self._ticks[rows], self._running[rows], self._rng = 0, True, rng
        self.plant.place(rows, cases["start"], rng)
        reading, goal = float32(self.plant.reading[rows]), rows_of(self.goal, rows)
        percept = self.law.perceive(reading, goal, self.law.at_rest(reading))
        for whole, part in zip(_leaves(self._percept), _leaves(percept), strict=True):
            whole[rows] = part
        self.error[rows] = self._miss(cases["start"], goal)[0]
        return np.asarray(percept.observation)

    @one_blas_thread
    def step(self, action: Array) -> Outcome:
        """Take `action` (count, joints); values past ±1 count as ±1."""
        if action.shape != (shape := self.command.shape) or not np.isfinite(action).all():
            found = "NaN or infinity" if action.shape == shape else action.shape
            raise PgArmError(f"Actions must be finite, of shape {shape}; got {found}.")
        law, last = self.law, self._percept
        memory = law.act(float32(action.clip(-1, 1)), last)
        self._ticks += self.stride
        goal = self.goal
        collided = self.plant.follow(memory.command, spheres_of(goal), self._rng)
        self._percept = percept = law.perceive(float32(self.plant.reading), goal, memory)
        self.error, angle = self._miss(self.plant.position, goal)

        # Long steps cut a moving goal's corners.
        tolerance = law.task.tolerance * (self.stride**2 if law.task.moving else 1)
        resting = np.abs(memory.step - last.lead) < REST_SPEED * law.limiter.max_step
        aimed = (percept.error[:, 0] < FINE_SHARE * tolerance) & resting.all(axis=1)
        there = (self.error < tolerance) & (angle < ANGLE_TOLERANCE)
        succeeded = aimed & there & ~collided
        terminated = succeeded | collided
        truncated = (self._ticks >= self.settings.episode_ticks) & ~terminated
        if (failed := (collided | truncated) & self._running).any():
            self.draws.remember(rows_of(self._cases, failed))
        self._running &= ~(terminated | truncated)

        terms = reward_terms(law, self.settings, last, percept, succeeded, collided)
        info = {"is_success": succeeded, "collided": collided, "error": self.error.copy()}
        info["vetoed"] = memory.watch.vetoed[:, 0] > 0
        info |= {f"reward_{name}": term for name, term in terms.items()}
        reward = np.sum(list(terms.values()), axis=0)
        return Outcome(percept.observation.copy(), reward, terminated, truncated, info)

    def snapshot(self) -> dict[str, Any]:
        """Restoring this goes on exactly as `plant.forget_contacts` and carrying on would."""
        arrays = {name: array.copy() for name, array in self._arrays().items()}
        stage = {"stride": self.stride, "modelled": self.plant.physics.modelled}
        return arrays | self.draws.snapshot() | stage

    def restore(self, snapshot: dict[str, Any]) -> None:
        for name, array in self._arrays().items():
            array[...] = snapshot[name]
        self.draws.restore(snapshot)
        self.set_stage(snapshot["stride"], snapshot["modelled"])
        self.plant.forget_contacts()

    def close(self) -> None:
        self.plant.close()
        self.draws.close()

    def _miss(self, position: Array, goal: Goal) -> tuple[Array, Array]:
        distance, angle = self.law.task.miss(self.law.kinematics.posture(float32(position)), goal)
        return distance[:, 0], angle[:, 0]

    def _arrays(self) -> dict[str, Array]:
        own = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        percept = {f"percept {i}": leaf for i, leaf in enumerate(_leaves(self._percept))}
        return own | percept | self._cases | self.plant.arrays()


def _leaves(nested: Percept) -> Iterator[Array]:
    for part in nested:
        yield from _leaves(part) if isinstance(part, tuple) else [part]  # type: ignore[arg-type]
