"""Train Stable-Baselines3's PPO on a pg_arm environment. Needs `pip install stable-baselines3`."""

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO

import pg_arm_envs  # noqa: F401 (registers PgArm/Reach-v0)


def median_final_error(model: PPO, env: gymnasium.Env, episodes: int = 9) -> float:
    errors = []
    for seed in range(episodes):
        observation, info = env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            action, _ = model.predict(observation, deterministic=True)
            observation, _, terminated, truncated, info = env.step(action)
        errors.append(info["error"])
    return float(np.median(errors))


def main(robot: str = "panda", steps: int = 50_000) -> tuple[float, float]:
    torch.set_num_threads(1)
    with gymnasium.make("PgArm/Reach-v0", robot=robot) as env:
        model = PPO("MlpPolicy", env, learning_rate=1e-3, n_steps=1024, gae_lambda=0.7, seed=0)
        before = median_final_error(model, env)
        return before, median_final_error(model.learn(steps), env)


if __name__ == "__main__":
    print("Median final error: {:.4f} m before training, {:.4f} m after.".format(*main()))
