"""A control tick by each engine, beside Stable-Baselines3's `predict`, in turns.

    pip install ".[benchmark,c]"
    python benchmarks/tick.py POLICY

The ticks are those of whole moves between random poses, so they are as many with the inverse
kinematics at work as in use. Each move ends when the tool arrives.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO

import pg_arm_envs  # noqa: F401
from pg_arm_deploy import Controller, Goal
from pg_arm_deploy.controller import OUTPUTS

ROUNDS, SECONDS = 7, 0.5
MOVES, MAX_TICKS = 8, 90
SPAN = 0.8  # of each joint's range, from which the goals are drawn
Tick = tuple[np.ndarray, Goal, np.ndarray]  # the reading, the goal and the state before it


def recorded_moves(controller: Controller) -> list[Tick]:
    rng, limits, ticks = np.random.default_rng(0), controller.limits, []
    position = controller.step(controller.home, *goal_at(controller, controller.home))
    for shares in rng.uniform(-SPAN, SPAN, (MOVES, len(position))):
        goal = goal_at(controller, limits.lower + (limits.upper - limits.lower) * (1 + shares) / 2)
        for _ in range(MAX_TICKS):
            ticks.append((position, goal, controller.state))
            position = controller.step(position, *goal)
            if controller.signals.error < controller.tolerance or controller.signals.blocked:
                break
    return ticks


def goal_at(controller: Controller, joints: np.ndarray) -> Goal:
    position, orientation = controller.forward_kinematics(joints)
    parts = {"goal_position": position, "goal_orientation": orientation, "obstacles": []}
    return Goal(**{name: parts[name] for name in controller.goal_shapes})


def stepping(controller: Controller, ticks: list[Tick]) -> None:
    for position, goal, state in ticks:
        controller.state = state
        controller.step(position, *goal)


def bare(controller: Controller, ticks: list[Tick]) -> Callable[[], object]:
    """All ticks as one batch, so that the loop over them is C's. Copying them in is timed too."""
    feeds = [
        controller.checked(goal) | {"joint_position": position[None], "state": state}
        for position, goal, state in ticks
    ]
    batch = {name: np.concatenate([feed[name] for feed in feeds]) for name in feeds[0]}
    return partial(controller.file.engine("c").run, OUTPUTS, batch)


def seconds_each(call: Callable[[], object], count: int) -> float:
    began, calls = time.process_time(), 0
    while (elapsed := time.process_time() - began) < SECONDS:
        for _ in range(1 if count > 1 else 100):  # so that reading the clock adds nothing
            call()
            calls += 1
    return elapsed / (calls * count)


def main(policy: str) -> None:
    torch.set_num_threads(1)
    with gymnasium.make("PgArm/Reach-v0") as env:
        predict = partial(PPO("MlpPolicy", env).predict, env.reset(seed=0)[0], deterministic=True)
    default, compiled = Controller(policy), Controller(policy, engine="c")
    ticks = recorded_moves(default)
    first = [tick for tick, last in zip(ticks[1:], ticks, strict=False) if tick[1] is not last[1]]
    contenders = {
        "Stable-Baselines3's predict": (predict, 1),
        "Controller.step, onnxruntime": (partial(stepping, default, ticks), len(ticks)),
        "Controller.step, C": (partial(stepping, compiled, ticks), len(ticks)),
        "the bare C tick": (bare(compiled, ticks), len(ticks)),
        "Controller.step, onnxruntime, at a new goal": (
            partial(stepping, default, first),
            len(first),
        ),
        "the bare C tick, at a new goal": (bare(compiled, first), len(first)),
    }
    rounds = np.array(
        [[seconds_each(*each) for each in contenders.values()] for _ in range(ROUNDS)]
    )
    print(f"\nCPU time a tick, over {len(ticks)} ticks of {MOVES} moves, and in predict's time")
    for name, seconds in zip(contenders, rounds.T, strict=True):
        least, median, most = np.quantile(seconds / rounds[:, 0], [0, 0.5, 1])
        ratios = f"{median:.2f}× ({least:.2f} to {most:.2f})"
        print(f"  {name:44} {1e6 * np.median(seconds):7.1f} µs  {ratios}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("policy", help="a run's folder or an .onnx file, of format 2")
    main(parser.parse_args().policy)
