"""The reward's terms. `RewardWeights` says what each built-in one is."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.plugins import load_named
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.control.observed import Observed
from pg_arm_envs.kinematics.forward import KinematicState
from pg_arm_envs.settings import EnvSettings
from pg_arm_envs.tasks.protocol import Goal

FINE_SHARE = 0.2  # of the task's tolerance; an episode is won at this error
WAY_SHARE = 0.2  # reaches of error that a radian of the way to the solution counts as


class Tick(NamedTuple):
    """What a reward term is told of one step, a row an arm.

    Attributes:
        position: Where the joints truly are as it ends, (arms, joints) [rad or m].
        kinematic: The tool's true pose and Jacobian there.
        inputs: The goal, and any obstacles.
        step: What it added to the setpoint, (arms, joints) [rad or m].
        change: By how much that differs from the last step; `last_change` is a step older.
        seconds: How long it lasted.
    """

    position: Array
    kinematic: KinematicState
    inputs: Goal
    step: Array
    change: Array
    last_change: Array
    succeeded: Array
    collided: Array
    seconds: float


RewardTerm = Callable[[Tick], Array]


class Rewards:
    def __init__(self, settings: EnvSettings) -> None:
        self._dense, self._weights = settings.reward == "dense", dict(vars(settings.weights))
        self._own: dict[str, RewardTerm] = {}
        for given, weight in settings.extra_rewards.items():
            name, term = _named_term(given)
            require(name not in self._weights, "A reward term's name", name, "unlike the others'")
            require(math.isfinite(weight), f"The weight of {name}", weight, "finite")
            self._own[name], self._weights[name] = term, weight

    def terms(
        self, law: ControlLaw, before: Observed, after: Observed, tick: Tick
    ) -> dict[str, Array]:
        """Each weighted term of a step, (arms,)."""
        terms = {"success": 1.0 * tick.succeeded, "collision": -1.0 * tick.collided}
        if self._dense:
            # Both ends are measured to the same solution, or a change of it would be rewarded.
            moved = tick.step / law.units
            way_before = np.where(after.way.any(axis=1, keepdims=True), after.way + moved, 0)
            last = before._replace(way=way_before - before.feedforward / law.units)
            off_centre, most = (
                law.normalised(after.state.motion.setpoint) ** 2,
                law.limiter.max_change,
            )
            terms["progress"] = _cost(law, last) - _cost(law, after)
            terms["joint_limits"] = -np.sum(np.square(off_centre**2), axis=1) * tick.seconds
            terms["acceleration"] = -((tick.change / most) ** 2).sum(1) / len(most)
            terms["time"] = np.full(len(moved), -tick.seconds)
            terms["path"] = -np.linalg.norm(moved, axis=1)
            terms["jerk"] = -(((tick.change - tick.last_change) / most) ** 2).sum(1) / len(most)
        for name, term in self._own.items():
            terms[name] = np.asarray(term(tick), float)
            shape, wanted = terms[name].shape, tick.collided.shape
            require(shape == wanted, f"The shape of the reward {name}", shape, str(wanted))
        return {name: self._weights[name] * term for name, term in terms.items()}


def _cost(law: ControlLaw, observed: Observed) -> Array:
    """Falls steadily far from the goal, and near it by as much for each halving."""
    error, task = observed.error[:, 0], law.task
    if law.needs_way:
        detour = observed.state.scene.detour[:, 0] if law.navigator else 0
        error = WAY_SHARE * (np.linalg.norm(observed.way, axis=1) + detour + error)
    return np.asarray(0.5 * np.log(error + FINE_SHARE * task.tolerance / task.reach) + 5 * error)


def _named_term(given: Any) -> tuple[str, RewardTerm]:
    """From `module:Class`, a class, an instance or a function. `KeepLevel` is `keep_level`."""
    term = load_named(given, "reward term") if isinstance(given, str) else given
    name = getattr(term, "__name__", type(term).__name__)
    term = term() if isinstance(term, type) else term
    require(callable(term), "A reward term", given, "callable, from a Tick to a number an arm")
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower(), term
