"""Rates beside a peer's: environment steps, trained samples and workers."""

import contextlib
import itertools
import tempfile
import time
from collections.abc import Callable
from functools import partial

import gymnasium
import numpy as np

import pg_arm
import rivals
from pg_arm.methods.ppo import ARM_DEFAULTS
from pg_arm_envs.settings import Disturbances
from pg_arm_envs.sim.bullet.client import silenced
from pg_arm_envs.sim.bullet.servos import Physics
from pg_arm_envs.sim.plant import Plant

ROUNDS, QUICK_ROUNDS, SECONDS = 5, 3, 1.0
TRAINED_SAMPLES = 40_960
PEER_HZ = 24  # the nearest to panda-gym's 25 steps a simulated second, and no easier
Rate = Callable[[], float]


def spread(values: np.ndarray, unit: str) -> str:
    return f"{np.median(values):.2f}{unit} ({values.min():.2f} to {values.max():.2f})"


def rate(call: Callable[[], object], count: int = 1) -> float:
    began, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - began) < SECONDS:
        call()
        calls += 1
    return count * calls / elapsed


def in_turns(repeats: int, title: str, contenders: dict[str, Rate]) -> None:
    """Each contender's median rate, and its ratio to the first."""
    rounds = np.array([[measure() for measure in contenders.values()] for _ in range(repeats)])
    print(f"\n{title}")
    for name, rates in zip(contenders, rounds.T, strict=True):
        median, ratios = np.median(rates), spread(rates / rounds[:, 0], "×")
        print(f"  {name:48} {median:8,.0f} /s {1e6 / median:7.0f} µs  {ratios}", flush=True)


def stepping(env: gymnasium.Env | gymnasium.vector.VectorEnv) -> Rate:
    """Random actions, with resets included."""
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = itertools.cycle([env.action_space.sample() for _ in range(97)])

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(next(actions))
        if isinstance(env, gymnasium.Env) and (terminated or truncated):
            env.reset()

    return partial(rate, step, getattr(env, "num_envs", 1))


def environments(repeats: int) -> None:
    def vector(count: int, workers: int) -> Rate:
        name = "PgArm/Reach-v0"
        return stepping(gymnasium.make_vec(name, count, workers=workers, control_hz=PEER_HZ))

    with silenced():
        alone = gymnasium.make(rivals.PANDA_GYM)
        both_cores = gymnasium.make_vec(rivals.PANDA_GYM, 2, vectorization_mode="async")
    contenders = {
        "panda-gym's vector environment, two processes": stepping(both_cores),
        "panda-gym, single": stepping(alone),
        "pg_arm, single": stepping(gymnasium.make("PgArm/Reach-v0", control_hz=PEER_HZ)),
        "pg_arm, 16 arms": vector(16, 1),
        "pg_arm, 512 arms, one process": vector(512, 1),
        "pg_arm, 512 arms, two processes": vector(512, 2),
    }
    in_turns(repeats, "Environment steps", contenders)
    both_cores.close()


def trainers(repeats: int) -> None:
    def theirs(modelled: bool) -> float:
        with contextlib.closing(rivals.OurVectorEnv(ARM_DEFAULTS.envs, 0, modelled)) as envs:
            envs.reset()  # It waits for the worker to start, as ours does before its clock.
            model = rivals.with_our_settings(envs, 0)
            began = time.perf_counter()
            model.learn(TRAINED_SAMPLES)
            return model.num_timesteps / (time.perf_counter() - began)

    def ours(modelled: bool) -> float:
        with tempfile.TemporaryDirectory() as out:
            chosen = pg_arm.Tuning(coarse_share=0, failure_share=0, model_share=float(modelled))
            settings = pg_arm.TrainSettings(steps=TRAINED_SAMPLES, out=out, tuning=chosen)
            trained = pg_arm.train(settings, quiet=True)
        return trained.steps / trained.seconds

    for modelled, where in ((False, "in PyBullet"), (True, "on the servo's model")):
        contenders = {"Stable-Baselines3": theirs, "pg_arm": ours}
        title = f"PPO's samples, with our environment and settings, {where}"
        in_turns(
            repeats, title, {name: partial(train, modelled) for name, train in contenders.items()}
        )


def workers(repeats: int) -> None:
    def simulating(count: int) -> Rate:
        plant = Plant(arm, 512, Physics(30, 1), Disturbances(), count)
        plant.place(slice(None), poses, rng)
        waves = itertools.cycle(poses + 0.3 * np.sin(np.linspace(0, 2 * np.pi, 60))[:, None, None])
        return partial(rate, lambda: plant.follow(next(waves), None, rng), 512)

    arm, rng = pg_arm.inspect(), np.random.default_rng(0)
    poses = arm.home + rng.uniform(-0.4, 0.4, (512, len(arm.home)))
    in_turns(
        repeats, "Simulation alone, 512 arms", {"one process": simulating(1), "two": simulating(2)}
    )
