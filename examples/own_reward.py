"""A reward term of your own: keep the tool slow, as near people.

python examples/own_reward.py, or:
pg-arm train --robot desk4 --sim.extra-rewards own_reward:SlowTool 50
"""

import numpy as np

import pg_arm
from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.env.rewards import Tick
from pg_arm_envs.settings import EnvSettings


class SlowTool:
    """Minus the tool's squared speed, a second. It is logged as `reward_slow_tool`."""

    def __call__(self, tick: Tick) -> Array:
        velocity = tick.kinematic.jacobian @ tick.step[:, :, None] / tick.seconds
        return -tick.seconds * np.sum(velocity**2, axis=(1, 2))


if __name__ == "__main__":
    for weight in (0, 50):
        sim = EnvSettings(extra_rewards={SlowTool: weight})
        trained = pg_arm.train(pg_arm.TrainSettings(robot="desk4", sim=sim, steps=40_000))
        score = pg_arm.evaluate(trained.policy, 30)
        seconds = score.settling_seconds["p50"]
        print(f"Weight {weight}: {score.success:.0%} reached, in a median of {seconds:.2f} s")
