"""A method of your own: advantage-weighted regression, which imitates its better actions.

Run it with `python own_method.py`, or from this folder with
`pg-arm train --robot desk4 --algo own_method:Awr`.
"""

from dataclasses import dataclass

import pg_arm
from pg_arm.learning.advantages import compute_advantages, value_loss
from pg_arm.learning.method import Iteration, MethodSettings
from pg_arm.learning.networks import Mlp, Optimiser
from pg_arm.learning.policies import stochastic_policy
from pg_arm.vec_env.protocol import Spaces


@dataclass(frozen=True, kw_only=True)
class Settings(MethodSettings):
    rollout: int = 8  # These two are fields of Tuning, so flags and TOML can set them.
    epochs: int = 4


class Awr:
    ARM_DEFAULTS = Settings(
        steps=100_000, envs=64, learning_rate=3e-3, coarse_share=0.9, model_share=0.9
    )

    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        """`actor` is exported, and each attribute with a `state_dict` is saved and resumed."""
        self.settings = settings
        self.actor = stochastic_policy(spaces, settings.hidden, std=0.5)
        self.critic = Mlp(spaces.observations, settings.hidden, 1)
        self.actor_optimiser = Optimiser(self.actor.parameters(), settings.learning_rate)
        self.critic_optimiser = Optimiser(self.critic.parameters(), settings.learning_rate)

    def iterate(self, iteration: Iteration) -> dict[str, float]:
        """Collect a rollout, and step up E[exp(A) log π(a | s)]. What it returns is logged."""
        steps = iteration.collector.rollout(self.actor.sample, self.settings.rollout)
        observation, action, advantage, target, _ = compute_advantages(steps, self.critic, 0.7)
        weight = advantage.clamp(max=2).exp()
        for _ in range(self.settings.epochs):
            loss = -(weight * self.actor.log_probability(observation, action)).mean()
            self.actor_optimiser.step(loss)
            critic_loss = self.critic_optimiser.step(value_loss(self.critic, observation, target))
        return {"actor_loss": loss.item(), "critic_loss": critic_loss}


if __name__ == "__main__":
    trained = pg_arm.train(pg_arm.TrainSettings(robot="desk4", algo=Awr, steps=100_000))
    print(pg_arm.evaluate(trained.policy, 50).in_words())
