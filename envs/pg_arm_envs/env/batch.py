"""A batch of episodes, in one process."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pg_arm_deploy.base.arrays import Array, float32, map_leaves, named_leaves
from pg_arm_deploy.signals import within_tolerance
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.control.rest_latch import finest_tolerance
from pg_arm_envs.env.drawn_scenes import DrawnScenes
from pg_arm_envs.env.engine import Engine, EngineChoice
from pg_arm_envs.env.openings import MIN_PREPARED, Episodes, Openings, law_inputs
from pg_arm_envs.env.rewards import FINE_SHARE, Rewards, Tick
from pg_arm_envs.env.sampler import EpisodeSampler, rows_of
from pg_arm_envs.env.scene_sources import MakeScenes
from pg_arm_envs.env.step_result import StepResult
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.parallel.blas import one_blas_thread
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.plant import Plant
from pg_arm_envs.sim.scene import scene_of
from pg_arm_envs.tasks.protocol import EpisodeSpecs, Goal, TaskChoice, choose_task

REST_SPEED = 0.02  # of a joint's speed limit
TOLD_STALLS = 2
PREPARE_EVERY = 16  # steps; at fixed times, so that workers prepare episodes together


class BatchEnv:
    """`count` arms, each in an episode of its own.

    Args:
        workers: Processes that simulate, counting this one.
        replay_share: The share of episodes that repeat the start and goal of a failed one.
        strides: Those of the phases to come, whose laws are then compiled side by side.
        scenes: Makes the source of the task `scene`'s episodes.

    Attributes:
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
        engine: EngineChoice = "numpy",
        strides: Sequence[int] = (),
        scenes: MakeScenes = DrawnScenes,
    ) -> None:
        self.arm, self.settings, self.count, self._task = arm, settings, count, task
        self._rewards, self._replays = Rewards(settings), replay_share > 0
        chosen = choose_task(task).of(arm, settings.control_hz)
        spheres = settings.spheres(chosen.among_obstacles)
        self.sampler = EpisodeSampler(arm, chosen, spheres, 1.0, replay_share, True, scenes)
        self._choice = engine
        self._engines = {stride: self._engine_of(stride) for stride in {1, *strides}}
        law = self._engines[1].law
        physics = Physics(settings.control_hz, settings.substeps)
        simulated = (arm, count, physics, settings.disturbances, workers)
        self.plant = Plant(*simulated, crowded=chosen.among_shapes)
        self._tolerance = max(law.task.tolerance, finest_tolerance(arm, settings.disturbances))
        self._running, self._steps = np.zeros(count, bool), np.zeros((), int)
        for each in self._engines.values():
            each.wait()
        self.set_phase(1, modelled=False)
        self.observation_parts = law.observation_parts()
        self.observation_size: int = self.episodes.observed.observation.shape[1]

    @property
    def goal(self) -> Goal:
        """The file's inputs at this tick, with any obstacles."""
        specs, ticks = self.episodes.specs, self.episodes.ticks
        return law_inputs(self.law, specs, ticks / self.settings.control_hz)

    @property
    def command(self) -> Array:
        return np.asarray(self.episodes.observed.state.motion.command)

    def glimpse(self, row: int) -> tuple[Array, EpisodeSpecs, float]:
        """One arm's position, its episode as a batch of one, and how far into that it is [s]."""
        seconds = self.episodes.ticks[row] / self.settings.control_hz
        return self.plant.position[row], rows_of(self.episodes.specs, slice(row, row + 1)), seconds

    def set_phase(self, stride: int, modelled: bool) -> None:
        """Make each step last `stride` control ticks, on the servo's model or in PyBullet.

        Reset every episode afterwards.
        """
        if stride not in self._engines:
            self._engines[stride] = self._engine_of(stride)
            self._engines[stride].wait()
        self.stride, self.engine = stride, self._engines[stride]
        self.law = self.engine.law
        hz = self.settings.control_hz // stride
        self.plant.physics = Physics(hz, self.settings.substeps, modelled)
        self._openings = Openings(self.engine, self.sampler, self.count, solved=stride > 1)
        self.episodes = self._openings.blank.rows(np.zeros(self.count, int))
        if self.engine.is_compiled:  # As its results are: the order of NumPy's sums follows that.
            self.episodes = map_leaves(np.asfortranarray, self.episodes)

    @one_blas_thread
    def reset(self, rows: Array, rng: np.random.Generator) -> Array:
        """Begin new episodes in `rows`; return their first observations."""
        return self._open(rows, self._openings.take(len(rows), rng), rng)

    @one_blas_thread
    def begin(self, fixed: EpisodeSpecs, rng: np.random.Generator) -> tuple[Array, Array]:
        """Begin everywhere, as if anew, with the `fixed` parts of the episodes given.

        Returns the first observations, and each tool's distance from its goal [m].
        """
        self._steps[...] = 0
        self._openings.discard()
        self.sampler.forget_poses()
        opened = self._openings.of(self.sampler.fresh(rng, self.count, fixed))
        return self._open(np.arange(self.count), opened, rng), opened.error

    @one_blas_thread
    def step(self, action: Array, rng: np.random.Generator) -> StepResult:
        """Take `action` (count, joints); values past ±1 count as ±1. Nothing is reset."""
        self._steps += 1
        if self._steps % PREPARE_EVERY == 0 and self.count >= MIN_PREPARED:
            self._openings.prepare(rng)
        law, (specs, last, _, ticks, last_change, replayed) = self.law, self.episodes
        state = self.engine.act(float32(action.clip(-1, 1)), last)
        ticks += self.stride
        inputs, step = self.goal, state.motion.step
        collided = self.plant.follow(state.motion.command, scene_of(inputs), rng)
        observed = self.engine.observe(float32(self.plant.reading), inputs, state)
        kinematic, error, angle = self.engine.measure(float32(self.plant.position), inputs)
        change = step - last.state.motion.step
        self.episodes = Episodes(specs, observed, error, ticks, change, replayed)

        # Long steps cut a moving goal's corners.
        tolerance = self._tolerance * (self.stride**2 if law.task.moving else 1)
        resting = np.abs(step - last.feedforward) < REST_SPEED * law.limiter.max_step
        aimed = observed.error[:, 0] * law.task.reach < FINE_SHARE * tolerance
        there = within_tolerance(error, angle, tolerance)
        succeeded = aimed & resting.all(axis=1) & there & ~collided
        terminated = succeeded | collided
        # An arm that is told its solution has no other to try, and would waste the steps.
        stuck = "solution" in inputs and observed.state.guidance.stalls[:, 0] >= TOLD_STALLS
        truncated = ((ticks >= self.settings.episode_ticks) | stuck) & ~terminated
        # A repeat that fails is not remembered again, or hopeless ones would crowd out the others.
        if np.count_nonzero(ended := terminated | truncated):
            if (failed := (collided | truncated) & self._running & ~replayed).any():
                self.sampler.remember(rows_of(specs, failed))
            self._running &= ~ended

        moved = (self.plant.position, kinematic, inputs, step, change, last_change)
        tick = Tick(*moved, succeeded, collided, 1 / law.task.control_hz)
        terms = self._rewards.terms(law, last, observed, tick)
        info = {"is_success": succeeded, "collided": collided, "error": error.copy()}
        info["vetoed"] = state.guard.vetoed[:, 0] > 0
        if self._replays:  # Such an episode says little about the success rate.
            info["replayed"] = replayed.copy()
        info |= {f"reward_{name}": term for name, term in terms.items()}
        reward = np.add.reduce(list(terms.values()))
        return StepResult(observed.observation.copy(), reward, terminated, truncated, info)

    def advance(self, action: Array, rng: np.random.Generator) -> tuple[StepResult, Array]:
        """`step`, and reset the episodes that end; also return the observations to go on from."""
        result = self.step(action, rng)
        if len(ended := np.flatnonzero(result.terminated | result.truncated)):
            self.reset(ended, rng)
        return result, self.episodes.observed.observation.copy()

    def forget_contacts(self) -> None:
        self.plant.forget_contacts()

    def snapshot(self) -> dict[str, Any]:
        """Restoring this goes on exactly as `forget_contacts` and carrying on would."""
        arrays = {name: array.copy() for name, array in self._arrays().items()}
        phase = {"stride": self.stride, "modelled": self.plant.physics.modelled}
        upcoming = {"upcoming": named_leaves(self._openings.upcoming)}
        return arrays | self.sampler.snapshot() | phase | upcoming

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.set_phase(snapshot["stride"], snapshot["modelled"])
        for name, array in self._arrays().items():
            array[...] = snapshot[name]
        self.sampler.restore(snapshot)
        stored = (snapshot["upcoming"][name] for name in named_leaves(self.episodes))
        self._openings.upcoming = map_leaves(lambda _: next(stored), self.episodes)
        self.forget_contacts()

    def close(self) -> None:
        self.plant.close()
        self.sampler.close()

    def _engine_of(self, stride: int) -> Engine:
        law = ControlLaw.of(self.arm, self._task, self.settings, stride, self.sampler.shapes)
        inputs = law_inputs(law, self.sampler.example, np.zeros(1))
        return Engine(law, inputs, self.count, self._choice)

    def _open(self, rows: Array, opened: Episodes, rng: np.random.Generator) -> Array:
        map_leaves(lambda whole, new: whole.__setitem__(rows, new), self.episodes, opened)
        self._running[rows] = True
        self.plant.place(rows, opened.specs["start"], rng)
        self.plant.reading[rows] = opened.specs["start"]
        return opened.observed.observation.copy()

    def _arrays(self) -> dict[str, Array]:
        own = {"running": self._running, "steps": self._steps}
        return named_leaves(self.episodes) | self.plant.arrays() | own
