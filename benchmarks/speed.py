"""The environment, one control tick and `--help`, each beside its peer, in turns.

pip install ".[benchmark]" && pip install --no-deps panda-gym
python benchmarks/speed.py RUN    # RUN is a trained Panda
"""

import argparse
import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import gymnasium
import numpy as np
import panda_gym  # noqa: F401 (registers its environments)
import torch
from stable_baselines3 import PPO

import pg_arm_envs  # noqa: F401
from pg_arm_deploy import Controller

ROUNDS, SECONDS = 3, 1.5


def rate(call: Callable[[], object], count: int = 1) -> float:
    began, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - began) < SECONDS:
        call()
        calls += 1
    return count * calls / elapsed


def stepper(env: gymnasium.Env | gymnasium.vector.VectorEnv) -> Callable[[], None]:
    """Random actions, with resets included."""
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = itertools.cycle([env.action_space.sample() for _ in range(97)])

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(next(actions))
        if isinstance(env, gymnasium.Env) and (terminated or truncated):
            env.reset()

    return step


def in_turns(title: str, contenders: dict[str, tuple[Callable[[], object], int]]) -> None:
    """Each contender's median rate, and its ratio to the first with that ratio's range."""
    rounds = np.array([[rate(*each) for each in contenders.values()] for _ in range(ROUNDS)])
    print(f"\n{title}")
    for name, rates in zip(contenders, rounds.T, strict=True):
        ratios, median = rates / rounds[:, 0], np.median(rates)
        spread = f"{np.median(ratios):.1f}× ({ratios.min():.1f} to {ratios.max():.1f})"
        print(f"  {name:46} {median:8,.0f} /s {1e6 / median:7.0f} µs  {spread}")


def environments() -> None:
    def vector(count: int, workers: int, **keywords: int) -> tuple[Callable[[], None], int]:
        env = gymnasium.make_vec("PgArm/Reach-v0", count, workers=workers, **keywords)
        return stepper(env), count

    peer = "PandaReachJoints-v3"
    both_cores = gymnasium.make_vec(peer, 2, vectorization_mode="async")
    contenders = {
        "panda-gym, one env": (stepper(gymnasium.make(peer)), 1),
        "panda-gym, two processes": (stepper(both_cores), 2),
        "pg_arm, one env": (stepper(gymnasium.make("PgArm/Reach-v0")), 1),
        "pg_arm, 16 arms, one process": vector(16, 1),
        "pg_arm, 256 arms, one process": vector(256, 1),
        "pg_arm, 256 arms, two processes": vector(256, 2),
        "pg_arm, 256 arms, two processes, 240 Hz": vector(256, 2, substeps=8),
        "pg_arm, 2,048 arms, two processes": vector(2048, 2),
    }
    in_turns("Environment steps", contenders)
    both_cores.close()


def ticks(run: str) -> None:
    torch.set_num_threads(1)
    contenders = {}
    for kind, name in (
        ("MlpPolicy", "PgArm/Reach-v0"),
        ("MultiInputPolicy", "PandaReachJoints-v3"),
    ):
        env = gymnasium.make(name)
        model, seen = PPO(kind, env), env.reset(seed=0)[0]
        contenders[f"SB3 predict, {name}"] = (
            lambda m=model, o=seen: m.predict(o, deterministic=True),
            1,
        )
    controller, goal = Controller(run), np.array([0.4, 0.1, 0.4])
    contenders["pg_arm Controller.step"] = (lambda: controller.step(controller.home, goal), 1)
    in_turns("Control ticks", contenders)


def help_time() -> None:
    print("\nStart-up")
    for arguments in (["--help"], ["train", "--help"]):
        times = []
        for _ in range(7):
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "pg_arm", *arguments], check=True, capture_output=True
            )
            times.append(time.perf_counter() - began)
        print(f"  pg-arm {' '.join(arguments):39} {statistics.median(times):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("run")
    ticks(parser.parse_args().run)
    help_time()
    environments()
