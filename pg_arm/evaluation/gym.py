"""The objective J(θ), the expected return of a policy, estimated by playing episodes."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from pg_arm.evaluation.intervals import Estimate
from pg_arm.vec_env.gym import env_maker
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.policy_file import PolicyFile

FIRST_SEED = 2**31  # Training resets environments with seeds below this.


@dataclass(frozen=True)
class GymScore:
    """The undiscounted return of a policy in the Gymnasium environment that it was made for."""

    env: str
    episodes: int
    mean_return: float
    standard_error: float

    def in_words(self) -> str:
        return (
            f"Mean return on {self.env}: {self.mean_return:.4g} ± {self.standard_error:.2g} "
            f"(standard error, {self.episodes} episodes)"
        )

    def shortfalls(self, **_: float) -> list[str]:
        raise PgArmError(f"The thresholds are for arms, and this policy is for {self.env}.")


def estimate_objective(
    policy: Callable[[Any], Any],
    env: gymnasium.Env[Any, Any],
    episodes: int = 100,
    discount: float = 1.0,
    seed: int = 0,
) -> Estimate:
    """J(θ) ≈ (1/N) Σᵢ R(τᵢ), with R(τ) = Σₜ γᵗ rₜ, and its standard error.

    Args:
        policy: From an observation to an action, which it may draw at random.
        env: An environment whose episodes end.
    """
    require(episodes >= 1, "episodes", episodes, "1 or more")
    require(0 <= discount <= 1, "discount", discount, "from 0 to 1")
    returns = np.zeros(episodes)
    for episode, offset in enumerate(np.random.default_rng(seed).integers(2**31, size=episodes)):
        observation, _ = env.reset(seed=FIRST_SEED + int(offset))
        weight, terminated, truncated = 1.0, False, False
        while not (terminated or truncated):
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            returns[episode] += weight * float(reward)
            weight *= discount
    return Estimate.of(returns)


def exported_policy(file: PolicyFile) -> Callable[[Any], Any]:
    """A file that was exported for a Gymnasium environment, as a function of one observation."""

    def act(observation: Any) -> Any:
        (action,) = file.session.run(None, {"observation": np.array([observation], np.float32)})
        return action[0] if action.ndim > 1 else action[0].item()

    return act


def score_gym_policy(file: PolicyFile, episodes: int, seed: int) -> GymScore:
    name = str(file.metadata["env"])
    try:
        # An id may name a module to import, which a file from elsewhere must not get to choose.
        env = env_maker(name.rpartition(":")[2])()
    except PgArmError as error:
        raise PgArmError(
            f"{error} If a module registers it, name that with --env-module."
        ) from None
    with contextlib.closing(env):
        estimate = estimate_objective(exported_policy(file), env, episodes, seed=seed)
    return GymScore(name, episodes, estimate.mean, estimate.standard_error)
