"""Our methods beside Stable-Baselines3's, with the same settings, on classic control tasks.

    python benchmarks/against_sb3.py [--seeds 5] [--only ppo sac] [--quick]

Each of two processes takes a seed, and trains ours and then theirs on one thread. Times are of
training alone. Returns are of the final policy's most likely actions, on the same 30 episodes.
"""

import argparse
import contextlib
import math
import multiprocessing
import tempfile
import time
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecNormalize

import pg_arm
from pg_arm.evaluation.gym import exported_policy
from pg_arm.evaluation.intervals import Estimate
from pg_arm.learning.method import choose_method
from pg_arm.methods.dqn import EXPLORING_SHARE
from pg_arm_deploy import PolicyFile

# The steps that both sides get; None is the method's standard budget.
CASES = [
    ("Pendulum-v1", "ppo", None),
    ("Pendulum-v1", "a2c", None),
    ("Pendulum-v1", "td3", 7_000),
    ("Pendulum-v1", "sac", 7_000),
    ("CartPole-v1", "ppo", 50_000),
    ("CartPole-v1", "a2c", 100_000),
    ("CartPole-v1", "dqn", 50_000),
]
EPISODES = 30
QUICK_SHARE = 0.25  # of the steps; enough to compare speeds, and too few to compare returns


def unit_actions(env: gymnasium.Env) -> gymnasium.Env:
    """Our actions span ±1, so theirs must too for noise of the same size."""
    is_box = isinstance(env.action_space, gymnasium.spaces.Box)
    return gymnasium.wrappers.RescaleAction(env, np.float32(-1), np.float32(1)) if is_box else env


def their_keywords(algo: str, ours: Any) -> dict[str, Any]:
    """Our settings, under Stable-Baselines3's names."""
    network = {
        "net_arch": list(ours.hidden),
        "activation_fn": torch.nn.SiLU,
        "optimizer_kwargs": {"betas": (0.9, 0.99), "eps": 1e-8},
    }
    keywords = {
        "learning_rate": lambda left: ours.learning_rate * (max(left, 0) if ours.anneal else 1),
        "gamma": ours.discount,
        "policy_kwargs": network,
    }
    if algo in ("ppo", "a2c"):
        network["log_std_init"] = math.log(ours.initial_std)
        keywords |= {"n_steps": ours.rollout, "gae_lambda": ours.gae_lambda, "max_grad_norm": 1.0}
        keywords |= {"ent_coef": ours.entropy_bonus, "normalize_advantage": True}
    else:
        keywords |= {
            "buffer_size": ours.buffer,
            "learning_starts": ours.warmup,
            "tau": ours.target_rate,
        }
        keywords |= {
            "batch_size": ours.batch,
            "train_freq": ours.rollout,
            "gradient_steps": ours.updates,
        }
    match algo:
        case "ppo":
            keywords |= {"n_epochs": ours.epochs, "batch_size": ours.batch, "clip_range": ours.clip}
        case "a2c":
            keywords["use_rms_prop"] = False
        case "td3":
            keywords["action_noise"] = NormalActionNoise(np.zeros(1), np.full(1, ours.noise))
        case "sac":
            keywords["ent_coef"] = f"auto_{ours.entropy_bonus}"
        case "dqn":  # Its target follows once a vector step, and ours once a gradient step.
            keywords |= {
                "target_update_interval": 1,
                "tau": 1 - (1 - ours.target_rate) ** ours.updates,
            }
            keywords |= {
                "exploration_fraction": EXPLORING_SHARE,
                "exploration_final_eps": ours.noise,
            }
    return keywords


def theirs(settings: pg_arm.TrainSettings) -> tuple[float, float]:
    ours = choose_method(settings).settings
    envs = make_vec_env(
        lambda: unit_actions(gymnasium.make(settings.env)), ours.envs, settings.seed
    )
    envs = VecNormalize(envs, gamma=ours.discount) if ours.normalise else envs
    kind = getattr(sb3, settings.algo.upper())
    model = kind("MlpPolicy", envs, seed=settings.seed, **their_keywords(settings.algo, ours))
    began = time.perf_counter()
    model.learn(ours.steps)
    seconds = time.perf_counter() - began

    def act(seen: np.ndarray) -> np.ndarray:
        return model.predict(
            envs.normalize_obs(seen) if ours.normalise else seen, deterministic=True
        )[0]

    with contextlib.closing(unit_actions(gymnasium.make(settings.env))) as env:
        return pg_arm.estimate_objective(act, env, EPISODES).mean, seconds


def both(env: str, algo: str, steps: int | None, seed: int, share: float) -> tuple[float, ...]:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as out, gymnasium.make(env) as scored:
        settings = pg_arm.TrainSettings(
            env=env, algo=algo, steps=steps, seed=seed, workers=1, out=out
        )
        settings = replace(settings, steps=round(share * choose_method(settings).settings.steps))
        trained = pg_arm.train(settings, quiet=True)
        score = pg_arm.estimate_objective(exported_policy(PolicyFile(out)), scored, EPISODES)
    return score.mean, trained.seconds, *theirs(settings)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", nargs="+", metavar="ALGO")
    parser.add_argument("--quick", action="store_true", help="two short seeds, for speed alone")
    flags = parser.parse_args()
    seeds, share = (2, QUICK_SHARE) if flags.quick else (flags.seeds, 1)
    print("| task | method | our return | their return | our time [s] | their time [s] | speed |")
    print("|---|---|--:|--:|--:|--:|--:|")
    cases = [case for case in CASES if not flags.only or case[1] in flags.only]
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        jobs = {
            case: [pool.apply_async(both, (*case, seed, share)) for seed in range(seeds)]
            for case in cases
        }
        for (env, algo, _), results in jobs.items():
            ours, our_time, peer, their_time = map(
                Estimate.of, np.transpose([r.get() for r in results])
            )
            returns = " | ".join(f"{each.mean:.0f} ± {each.margin:.0f}" for each in (ours, peer))
            speed = their_time.mean / our_time.mean
            times = f"{our_time.mean:.1f} | {their_time.mean:.1f} | {speed:.1f}×"
            print(f"| {env} | {algo} | {returns} | {times} |", flush=True)


if __name__ == "__main__":
    main()
