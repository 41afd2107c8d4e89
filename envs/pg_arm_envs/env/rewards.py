"""The reward's terms. `RewardWeights` says what each is."""

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_envs.control.law import ControlLaw, Observed
from pg_arm_envs.settings import EnvSettings

FINE_SHARE = 0.2  # of the task's tolerance; an episode is won at this error


def reward_terms(
    law: ControlLaw,
    settings: EnvSettings,
    before: Observed,
    after: Observed,
    succeeded: Array,
    collided: Array,
) -> dict[str, Array]:
    """Each weighted term of a step, (arms,)."""
    terms = {"success": 1.0 * succeeded, "collision": -1.0 * collided}
    if settings.reward == "dense":
        change = (after.memory.step - before.memory.step) / law.limiter.max_change
        normalised_position = law.normalised_position(after.memory.command) ** 2
        terms["progress"] = _cost(law, before) - _cost(law, after)
        terms["joint_limits"] = (
            -np.sum(np.square(normalised_position**2), axis=1) / law.task.control_hz
        )
        terms["acceleration"] = -np.mean(change**2, axis=1)
    return {name: getattr(settings.weights, name) * term for name, term in terms.items()}


def _cost(law: ControlLaw, observed: Observed) -> Array:
    """Falls steadily far from the goal, and near it by as much for each halving."""
    error, task = observed.error[:, 0], law.task
    return np.asarray(0.5 * np.log(error + FINE_SHARE * task.tolerance) + 5 * error / task.reach)
