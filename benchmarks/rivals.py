"""Stable-Baselines3's PPO, on panda-gym and on our environment. Scoring is not timed."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv

import pg_arm_envs  # noqa: F401 (registers our environments)
from against_sb3 import their_keywords
from pg_arm.methods.ppo import ARM_DEFAULTS
from pg_arm_envs.sim.bullet.client import silenced

Curve = list[tuple[float, float]]  # seconds of training, and success
PANDA_GYM = "panda_gym:PandaReachJointsDense-v3"
# The fastest to 90% of those tried; see docs/figures.md.
PANDA_GYM_SETTINGS = {"n_steps": 128, "batch_size": 128, "n_epochs": 8, "learning_rate": 5e-3}
PANDA_GYM_SETTINGS |= {"gamma": 0.7, "gae_lambda": 0.8}
LONGEST = 45  # s


class OurVectorEnv(VecEnv):
    """Our vector environment behind their interface, so that both trainers get the same one."""

    def __init__(self, count: int, seed: int, modelled: bool = False) -> None:
        self._env = gymnasium.make_vec(
            "PgArm/Reach-v0", count, workers=2, autoreset_mode="SameStep"
        )
        self._env.episodes.set_phase(1, modelled)
        self._seed = seed
        super().__init__(count, self._env.single_observation_space, self._env.single_action_space)

    def reset(self) -> np.ndarray:
        return self._env.reset(seed=self._seed)[0]

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, ...]:
        observation, reward, terminated, truncated, info = self._env.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in reward]
        for row in np.flatnonzero(ended := terminated | truncated):
            infos[row]["terminal_observation"] = info["final_obs"][row]
            infos[row]["TimeLimit.truncated"] = truncated[row]
        return observation, reward, ended, infos

    def close(self) -> None:
        self._env.close()

    def get_attr(self, name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._env, name)] * self.num_envs

    set_attr = env_method = env_is_wrapped = None


class Stopwatch(BaseCallback):
    """Scores the policy every `steps`, and stops at `wanted`."""

    def __init__(self, score: Callable[[PPO], float], steps: int, wanted: float) -> None:
        super().__init__()
        self.curve: Curve = []
        self._score, self._steps, self._wanted = score, steps, wanted

    def _on_training_start(self) -> None:
        self._began = time.perf_counter()

    def _on_rollout_start(self) -> None:
        if self.num_timesteps >= (len(self.curve) + 1) * self._steps:
            seconds = time.perf_counter() - self._began
            self.curve.append((seconds, self._score(self.model)))
            self._began = time.perf_counter() - seconds

    def _on_step(self) -> bool:
        seconds, success = self.curve[-1] if self.curve else (0, 0)
        return success < self._wanted and seconds < LONGEST


def on_panda_gym(seed: int, processes: int = 2, **settings: Any) -> Curve:
    """Until it touches the 50 mm ball in 90% of 50 episodes."""

    def score(model: PPO) -> float:
        touched = 0
        for episode in range(50):
            observation, terminated, truncated = scored.reset(seed=10**6 + episode)[0], False, False
            while not (terminated or truncated):
                action = model.predict(observation, deterministic=True)[0]
                observation, _, terminated, truncated, _ = scored.step(action)
            touched += terminated
        return touched / 50

    torch.set_num_threads(1)
    with silenced():
        scored = gymnasium.make(PANDA_GYM)
        envs = make_vec_env(PANDA_GYM, processes, seed, vec_env_cls=SubprocVecEnv)
    with scored, contextlib.closing(envs):
        model = PPO("MultiInputPolicy", envs, seed=seed, **PANDA_GYM_SETTINGS | settings)
        model.learn(10**7, watch := Stopwatch(score, 1024, 0.9))
    return watch.curve


def with_our_settings(envs: VecEnv, seed: int) -> PPO:
    torch.set_num_threads(1)
    return PPO("MlpPolicy", envs, seed=seed, **their_keywords("ppo", ARM_DEFAULTS))


def on_our_environment(seed: int) -> Curve:
    """Until it wins 95% of 128 episodes there, which is easier than our own figure's test."""

    def score(model: PPO) -> float:
        observation, running, won = scored.reset(seed=10**6)[0], np.ones(128, bool), 0
        while running.any():
            action = model.predict(observation, deterministic=True)[0]
            observation, _, terminated, truncated, info = scored.step(action)
            won += np.sum(info["is_success"] * running)
            running &= ~(terminated | truncated)
        return won / 128

    with (
        contextlib.closing(OurVectorEnv(ARM_DEFAULTS.envs, seed)) as envs,
        contextlib.closing(gymnasium.make_vec("PgArm/Reach-v0", 128, workers=2)) as scored,
    ):
        model = with_our_settings(envs, seed)
        model.learn(ARM_DEFAULTS.steps, watch := Stopwatch(score, 20_000, 0.95))
    return watch.curve
