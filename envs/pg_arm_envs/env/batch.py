"""A batch of episodes, in one process."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.inputs import ANGLE_TOLERANCE
from pg_arm_envs.control.law import ControlLaw, Observed
from pg_arm_envs.env.rewards import FINE_SHARE, reward_terms
from pg_arm_envs.env.sampler import EpisodeSampler, joined, rows_of
from pg_arm_envs.env.step_result import StepResult
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.parallel.blas import one_blas_thread
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.plant import Plant
from pg_arm_envs.tasks.protocol import EpisodeSpecs, Goal, TaskChoice, spheres_of

REST_SPEED = 0.02  # of a joint's speed limit
# Episodes are prepared ahead, many at once. At fixed times, so that workers do it together.
MIN_UPCOMING, PREPARE_EVERY = 32, 16


class BatchEnv:
    """`count` arms, each in an episode of its own.

    Args:
        workers: Processes that simulate, counting this one.
        replay_share: The share of episodes that repeat the start and goal of a failed one.

    Attributes:
        error: Each tool's true distance from its goal [m].
        observation_parts: Where each named part lies in an observation.
    """

    def __init__(
        self,
        arm: Arm,
        task: TaskChoice,
        settings: EnvSettings,
        count: int,
        workers: int = 1,
        replay_share: float = 0,
    ) -> None:
        self.arm, self.settings, self.count, self._task = arm, settings, count, task
        self.law, self.stride = ControlLaw.of(arm, task, settings), 1
        self._laws = {1: self.law}
        physics = Physics(settings.control_hz, settings.substeps)
        self.plant = Plant(arm, count, physics, settings.disturbances, workers)
        self.sampler = EpisodeSampler(
            arm, self.law.task, settings.max_obstacles, replay_share=replay_share, reusing=True
        )

        self._cases = rows_of(self.sampler.fresh(np.random.default_rng(0), 1), np.zeros(count, int))
        self._ticks, self.error = np.zeros(count, int), np.zeros(count, np.float32)
        self._replayed, self._running = np.zeros((2, count), bool)
        self._replays, self._steps = replay_share > 0, np.zeros((), int)
        reading = float32(self._cases["start"])
        self._observed, parts = self.law.observe_in_parts(
            reading, self.goal, self.law.at_rest(reading)
        )
        self._upcoming = rows_of(self._rows(), slice(0))
        ends = np.cumsum([0, *(part.shape[1] for part in parts.values())]).tolist()
        self.observation_parts = {name: slice(*ends[i : i + 2]) for i, name in enumerate(parts)}
        self.observation_size: int = ends[-1]

    @property
    def goal(self) -> Goal:
        return self.law.task.goal_at(self._cases, self._ticks / self.settings.control_hz)

    @property
    def command(self) -> Array:
        return np.asarray(self._observed.memory.command)

    def glimpse(self, row: int) -> tuple[Array, EpisodeSpecs, float]:
        """One arm's position, its case as a batch of one, and how far into that it is [s]."""
        seconds = self._ticks[row] / self.settings.control_hz
        return self.plant.position[row], rows_of(self._cases, slice(row, row + 1)), seconds

    def set_phase(self, stride: int, modelled: bool) -> None:
        """Make each step last `stride` control ticks, on the servo's model or in PyBullet.

        Reset every episode afterwards.
        """
        if stride not in self._laws:
            self._laws[stride] = ControlLaw.of(self.arm, self._task, self.settings, stride)
        self.stride, self.law = stride, self._laws[stride]
        hz = self.settings.control_hz // stride
        self.plant.physics = Physics(hz, self.settings.substeps, modelled)
        self._upcoming = rows_of(self._upcoming, slice(0))

    @one_blas_thread
    def reset(self, rows: Array, rng: np.random.Generator) -> Array:
        """Begin new episodes in `rows`; return their first observations."""
        if len(rows) > len(self._upcoming["start"]):
            self._prepare(rng)
        taken, left = slice(len(rows)), slice(len(rows), None)
        openings, self._upcoming = rows_of(self._upcoming, taken), rows_of(self._upcoming, left)
        return self._open(rows, openings, rng)

    @one_blas_thread
    def begin(self, fixed: EpisodeSpecs, rng: np.random.Generator) -> tuple[Array, Array]:
        """Begin everywhere, as if anew, with the `fixed` parts of the cases given.

        Returns the first observations and errors.
        """
        self._upcoming, self._steps[...] = rows_of(self._upcoming, slice(0)), 0
        self.sampler.forget_poses()
        openings = self._openings(self.sampler.fresh(rng, self.count) | fixed)
        return self._open(np.arange(self.count), openings, rng), self.error.copy()

    @one_blas_thread
    def step(self, action: Array, rng: np.random.Generator) -> StepResult:
        """Take `action` (count, joints); values past ±1 count as ±1. Nothing is reset."""
        self._steps += 1
        if self._steps % PREPARE_EVERY == 0 and self.count >= MIN_UPCOMING:
            self._prepare(rng)
        law, last = self.law, self._observed
        memory = law.act(float32(action.clip(-1, 1)), last)
        self._ticks += self.stride
        goal = self.goal
        collided = self.plant.follow(memory.command, spheres_of(goal), rng)
        self._observed = observed = law.observe(float32(self.plant.reading), goal, memory)
        self.error, angle = self._miss(self.plant.position, goal)

        # Long steps cut a moving goal's corners.
        tolerance = law.task.tolerance * (self.stride**2 if law.task.moving else 1)
        resting = np.abs(memory.step - last.lead) < REST_SPEED * law.limiter.max_step
        aimed = (observed.error[:, 0] < FINE_SHARE * tolerance) & resting.all(axis=1)
        there = (self.error < tolerance) & (angle < ANGLE_TOLERANCE)
        succeeded = aimed & there & ~collided
        terminated = succeeded | collided
        truncated = (self._ticks >= self.settings.episode_ticks) & ~terminated
        # A repeat that fails is not remembered again, or hopeless cases would crowd out the others.
        if (failed := (collided | truncated) & self._running & ~self._replayed).any():
            self.sampler.remember(rows_of(self._cases, failed))
        self._running &= ~(terminated | truncated)

        terms = reward_terms(law, self.settings, last, observed, succeeded, collided)
        info = {"is_success": succeeded, "collided": collided, "error": self.error.copy()}
        info["vetoed"] = memory.watch.vetoed[:, 0] > 0
        if self._replays:  # Such an episode says little about the success rate.
            info["replayed"] = self._replayed.copy()
        info |= {f"reward_{name}": term for name, term in terms.items()}
        reward = np.sum(list(terms.values()), axis=0)
        return StepResult(observed.observation.copy(), reward, terminated, truncated, info)

    def advance(self, action: Array, rng: np.random.Generator) -> tuple[StepResult, Array]:
        """`step`, and reset the episodes that end; also return the observations to go on from."""
        outcome = self.step(action, rng)
        if len(ended := np.flatnonzero(outcome.terminated | outcome.truncated)):
            self.reset(ended, rng)
        return outcome, self._observed.observation.copy()

    def forget_contacts(self) -> None:
        self.plant.forget_contacts()

    def snapshot(self) -> dict[str, Any]:
        """Restoring this goes on exactly as `forget_contacts` and carrying on would."""
        arrays = {name: array.copy() for name, array in self._arrays().items()}
        stage = {"stride": self.stride, "modelled": self.plant.physics.modelled}
        return arrays | self.sampler.snapshot() | stage | {"upcoming": self._upcoming}

    def restore(self, snapshot: dict[str, Any]) -> None:
        for name, array in self._arrays().items():
            array[...] = snapshot[name]
        self.sampler.restore(snapshot)
        self.set_phase(snapshot["stride"], snapshot["modelled"])
        self._upcoming = snapshot["upcoming"]
        self.forget_contacts()

    def close(self) -> None:
        self.plant.close()
        self.sampler.close()

    def _prepare(self, rng: np.random.Generator) -> None:
        if short := max(2 * self.count, MIN_UPCOMING) - len(self._upcoming["start"]):
            cases, replayed = self.sampler.draw(rng, short)
            self._upcoming = joined(self._upcoming, self._openings(cases) | {"replayed": replayed})

    def _openings(self, cases: EpisodeSpecs) -> EpisodeSpecs:
        """What `_rows` holds as `cases` begin."""
        start, zeros = float32(cases["start"]), np.zeros(len(cases["start"]), int)
        goal = self.law.task.goal_at(cases, zeros)
        observed = self.law.observe(start, goal, self.law.at_rest(start))
        error = self.law.task.miss(observed.posture, goal)[0][:, 0]
        return cases | _named(observed) | {"error": error, "ticks": zeros, "replayed": zeros > 0}

    def _open(self, rows: Array, openings: EpisodeSpecs, rng: np.random.Generator) -> Array:
        for name, whole in self._rows().items():
            whole[rows] = openings[name]
        self._running[rows] = True
        self.plant.place(rows, openings["start"], rng)
        self.plant.reading[rows] = openings["start"]
        return np.asarray(self._observed.observation[rows])

    def _miss(self, position: Array, goal: Goal) -> tuple[Array, Array]:
        distance, angle = self.law.task.miss(self.law.kinematics.forward(float32(position)), goal)
        return distance[:, 0], angle[:, 0]

    def _rows(self) -> EpisodeSpecs:
        """What a new episode replaces, a row an arm."""
        own = {"error": self.error, "ticks": self._ticks, "replayed": self._replayed}
        return self._cases | _named(self._observed) | own

    def _arrays(self) -> dict[str, Array]:
        return self._rows() | self.plant.arrays() | {"running": self._running, "steps": self._steps}


def _named(observed: Observed) -> EpisodeSpecs:
    return {f"percept {index}": leaf for index, leaf in enumerate(_leaves(observed))}


def _leaves(nested: Observed) -> Iterator[Array]:
    for part in nested:
        yield from _leaves(part) if isinstance(part, tuple) else [part]  # type: ignore[arg-type]
