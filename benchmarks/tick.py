"""A control tick by each engine, beside Stable-Baselines3's `predict`, in turns.

    pip install ".[benchmark]"
    python benchmarks/tick.py POLICY [POLICY …] [--quick]

The ticks are those of whole moves between random poses, so they are as many with the inverse
kinematics at work as in use. Each move ends when the tool arrives. A scene file gets as many
shapes as it takes, scattered round the arm and clear of both ends of each move.
"""

import argparse
import time
from collections.abc import Callable
from functools import cache, partial

import gymnasium
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from stable_baselines3 import PPO

from pg_arm.runs.stored_arm import arm_of
from pg_arm_deploy import Controller, Goal
from pg_arm_deploy.controller import OUTPUTS
from pg_arm_envs.collision.room import Room

ROUNDS, QUICK_ROUNDS, SECONDS = 7, 3, 0.3
MOVES, MAX_TICKS = 8, 90
SPAN = 0.8  # of each joint's range, from which the goals are drawn
SHAPE_SIZES, ROOM = (0.03, 0.15), 0.03  # m
Tick = tuple[np.ndarray, Goal, np.ndarray]  # the reading, the goal and the state before it


def recorded_moves(controller: Controller) -> list[Tick]:
    rng, limits, ticks = np.random.default_rng(0), controller.limits, []
    position = controller.step(controller.home, *goal_at(controller, controller.home))
    for shares in rng.uniform(-SPAN, SPAN, (MOVES, len(position))):
        joints = limits.lower + (limits.upper - limits.lower) * (1 + shares) / 2
        goal = goal_at(controller, joints)
        if controller.max_shapes:
            goal = goal._replace(shapes=scattered(controller, np.array([position, joints]), rng))
        for _ in range(MAX_TICKS):
            ticks.append((position, goal, controller.state))
            position = controller.step(position, *goal)
            if controller.signals.error < controller.tolerance or controller.signals.blocked:
                break
    return ticks


def goal_at(controller: Controller, joints: np.ndarray) -> Goal:
    position, orientation = controller.forward_kinematics(joints)
    parts = {"goal_position": position, "goal_orientation": orientation, "carried": None}
    return Goal(**{name: parts.get(name, []) for name in controller.goal_shapes})


def scattered(controller: Controller, ends: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    arm, count = arm_of(controller.file), 4 * controller.max_shapes
    kinds, turns = rng.integers(1, 4, (count, 1)), Rotation.random(count, rng).as_quat()
    centres = arm.reach * rng.uniform([-1, -1, 0], 1, (count, 3))
    rows = np.hstack([kinds, centres, turns, rng.uniform(*SHAPE_SIZES, (count, 1)).repeat(3, 1)])
    room = Room.of(arm).to_shapes(ends, np.array([rows, rows]), np.zeros((2, rows.shape[1])))
    return rows[room.min(axis=0) > ROOM][: controller.max_shapes]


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


def quartiles(controller: Controller, ticks: list[Tick]) -> str:
    """A tick takes longer while inverse kinematics searches, which a mean hides."""
    seconds = []
    for tick in 3 * ticks:
        began = time.perf_counter()
        stepping(controller, [tick])
        seconds.append(time.perf_counter() - began)
    return ", ".join(f"{1e6 * each:.0f}" for each in np.percentile(seconds, [25, 50, 75]))


@cache
def their_tick() -> Callable[[], object]:
    with gymnasium.make("PgArm/Reach-v0") as env:
        return partial(PPO("MlpPolicy", env).predict, env.reset(seed=0)[0], deterministic=True)


def main(policy: str, repeats: int) -> None:
    torch.set_num_threads(1)
    default, compiled = Controller(policy), Controller(policy, engine="c")
    ticks = recorded_moves(default)
    first = [tick for tick, last in zip(ticks[1:], ticks, strict=False) if tick[1] is not last[1]]
    contenders = {
        "Stable-Baselines3's predict": (their_tick(), 1),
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
        [[seconds_each(*each) for each in contenders.values()] for _ in range(repeats)]
    )
    print(f"\n{default.task}: CPU time a tick, over {len(ticks)} of them, and in predict's time")
    for name, seconds in zip(contenders, rounds.T, strict=True):
        least, median, most = np.quantile(seconds / rounds[:, 0], [0, 0.5, 1])
        ratios = f"{median:.2f}× ({least:.2f} to {most:.2f})"
        print(f"  {name:44} {1e6 * np.median(seconds):7.1f} µs  {ratios}")
    print(f"  In onnxruntime, the quartiles of single ticks are {quartiles(default, ticks)} µs.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("policies", nargs="+", help="runs' folders or .onnx files, of format 2")
    parser.add_argument("--quick", action="store_true", help="fewer rounds")
    flags = parser.parse_args()
    for each in flags.policies:
        main(each, QUICK_ROUNDS if flags.quick else ROUNDS)
