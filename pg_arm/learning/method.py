"""What a method is to the runner."""

import dataclasses
import importlib
import pkgutil
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Protocol

from torch import nn

from pg_arm import methods
from pg_arm.extensions import short_name
from pg_arm.learning import distributed
from pg_arm.learning.collector import Collector
from pg_arm.settings import BUDGET_SHARES, NameOrClass, TrainSettings, Tuning
from pg_arm.vec_env.protocol import Spaces
from pg_arm_deploy.base.checks import require, require_one_of
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.plugins import load_named
from pg_arm_envs.tasks.protocol import choose_task

MAX_BUDGETS = 200  # standard budgets of `reach`, so that even a thorough `scene` ends in an hour
LONG_RUN = 3  # standard budgets, from which a method's LONG_ARM_DEFAULTS apply, if it has them
MIN_FINE_TUNING_RATE = 0.01  # of the method's learning rate, which may not be 0


@dataclass(frozen=True, kw_only=True)
class MethodSettings:
    """Every method's settings, which `Tuning` explains. `steps` is the standard budget."""

    steps: int
    envs: int
    learning_rate: float
    hidden: tuple[int, ...] = (64, 64)
    anneal: bool = True
    discount: float = 0.99
    normalise: bool = False
    coarse_share: float = 0.0
    model_share: float = 0.0
    failure_share: float = 0.0


@dataclass(frozen=True)
class Iteration:
    """What a learner is handed for one round of collecting and updating.

    Attributes:
        progress: The share of the budget that is spent.
        executor: Runs a job on a second core, if there is one. Jobs must draw no random numbers.
    """

    collector: Collector
    progress: float
    executor: Executor | None = None


class Learner(Protocol):
    """The runner saves and restores each attribute that has a `state_dict`."""

    @property
    def actor(self) -> nn.Module:
        """From observations to the actions to deploy."""

    def iterate(self, iteration: Iteration) -> dict[str, float]:
        """Collect some steps and learn from them; return metrics to log."""


@dataclass(frozen=True)
class Method:
    """A module of `pg_arm.methods` or a user's learner class, with its settings for one run."""

    name: str
    definition: Any
    settings: MethodSettings

    def refusal(self, discrete: bool) -> str | None:
        """Why the method cannot learn this kind of action, if it cannot."""
        kind = "discrete" if discrete else "continuous"
        reason = getattr(self.definition, "REFUSES", {}).get(kind)
        return f"{self.name} cannot learn {kind} actions: {reason}" if reason else None

    def learner(self, spaces: Spaces) -> Learner:
        if refusal := self.refusal(spaces.discrete):
            raise PgArmError(refusal)
        learner: Learner = getattr(self.definition, "Learner", self.definition)(
            spaces, self.settings
        )
        return learner

    def per_rank(self) -> "Method":
        """Each rank takes its share of the environments and of each batch."""
        count, settings = distributed.count(), vars(self.settings)
        if count > 1 and "buffer" in settings:
            raise PgArmError(f"{self.name} runs on one rank only. Use ppo, a2c or reinforce.")
        sizes = {name: settings[name] for name in ("envs", "batch") if name in settings}
        for name, size in sizes.items():
            require(size % count == 0, f"tuning.{name}", size, f"a multiple of the {count} ranks")
        shares = {name: size // count for name, size in sizes.items()}
        return dataclasses.replace(self, settings=dataclasses.replace(self.settings, **shares))

    def tuning(self) -> Tuning:
        """Every setting that a user could have changed, as it now stands."""
        tunable = vars(Tuning()).keys()
        return Tuning(**{name: v for name, v in vars(self.settings).items() if name in tunable})


def method_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(methods.__path__)]


def choose_method(settings: TrainSettings) -> Method:
    name, definition = short_name(settings.algo), _definition(settings.algo)
    wanted = "OTHER_DEFAULTS" if settings.env else "ARM_DEFAULTS"
    defaults: Any = getattr(definition, wanted, None)
    if not isinstance(defaults, MethodSettings):
        raise PgArmError(f"The method {name} needs {wanted}, an instance of MethodSettings.")
    changes = settings.tuning.given()
    for unused in changes.keys() - vars(defaults).keys():
        usable = ", ".join(field for field in vars(Tuning()) if field in vars(defaults))
        raise PgArmError(f"{name} does not use tuning.{unused}. It uses: {usable}.")
    task = choose_task(settings.task)
    share = min(BUDGET_SHARES[settings.budget] * task.budget_factor, MAX_BUDGETS)
    steps = round(defaults.steps * share) if settings.steps is None else settings.steps
    if task.among_shapes and hasattr(definition, "SCENE_DEFAULTS"):
        defaults = definition.SCENE_DEFAULTS
    elif not settings.env and steps >= LONG_RUN * defaults.steps:
        defaults = getattr(definition, "LONG_ARM_DEFAULTS", defaults)
    if settings.init and steps < defaults.steps:
        defaults = _fine_tuning(defaults, max(steps / defaults.steps, MIN_FINE_TUNING_RATE))
    return Method(name, definition, dataclasses.replace(defaults, **changes, steps=steps))


def _definition(algo: NameOrClass) -> Any:
    if not isinstance(algo, str):
        return algo
    if ":" in algo:
        return load_named(algo, "method")
    require_one_of("algo", algo, [*method_names(), "module:Class"])
    return importlib.import_module(f"{methods.__name__}.{algo}")


def _fine_tuning(defaults: MethodSettings, share: float) -> MethodSettings:
    """For a warm start with `share` of the standard steps: as the end of a standard run.

    The annealed learning rate would have fallen to that share, and the early phases be over.
    """
    return dataclasses.replace(
        defaults,
        learning_rate=share * defaults.learning_rate,
        coarse_share=max(1 - (1 - defaults.coarse_share) / share, 0),
        model_share=max(1 - (1 - defaults.model_share) / share, 0),
    )
