"""The user's own task, method, reward terms and environment in a run's settings.

They are stored as `module:Class`. Importing a module runs it, so a stored name is never imported:
the user names each again. Only the class's name must agree, as a script's module is `__main__`.
"""

from dataclasses import replace
from typing import Any

from pg_arm.settings import TrainSettings
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.plugins import load_named
from pg_arm_envs.tasks.protocol import task_name

CHOICES = ("task", "algo", "env")


def stored_name(choice: Any) -> str:
    """A name as it is, and a class or an instance as `module:Class`."""
    return task_name(choice if isinstance(choice, str | type) else type(choice))


def short_name(choice: Any) -> str:
    """Without the module."""
    return stored_name(choice).rpartition(":")[2]


def renamed(settings: TrainSettings, name: Any = stored_name) -> TrainSettings:
    """With `name` applied to the task, the method and each reward term."""
    rewards = {name(term): weight for term, weight in settings.sim.extra_rewards.items()}
    sim = replace(settings.sim, extra_rewards=rewards)
    return replace(settings, task=name(settings.task), algo=name(settings.algo), sim=sim)


def imported(settings: TrainSettings) -> TrainSettings:
    """With classes in place of their names, as other processes cannot import `__main__`."""
    return renamed(settings, lambda it: load_named(it, "extension") if is_importing(it) else it)


def is_importing(choice: Any) -> bool:
    return isinstance(choice, str) and ":" in choice


def without_imports(stored: TrainSettings) -> TrainSettings:
    """With the default in place of each setting that names a module."""
    defaults = {n: getattr(TrainSettings, n) for n in CHOICES if is_importing(getattr(stored, n))}
    return replace(stored, **defaults, sim=replace(stored.sim, extra_rewards={}))


def named_again(stored: TrainSettings, given: dict[str, Any]) -> TrainSettings:
    """`stored`, with the user's `given` choice, by setting, wherever it names a module."""
    for setting, choice in given.items():
        name = getattr(stored, setting)
        if is_importing(name) and (choice is None or short_name(choice) != short_name(name)):
            raise _unnamed(name, setting, f"--{setting} {name}")
    return replace(stored, **{s: c for s, c in given.items() if is_importing(getattr(stored, s))})


def all_named_again(stored: TrainSettings, asked: TrainSettings) -> TrainSettings:
    """`named_again` for training, which needs the environment and the reward terms too."""
    terms = set(map(short_name, asked.sim.extra_rewards))
    for name, weight in stored.sim.extra_rewards.items():
        if short_name(name) not in terms:
            raise _unnamed(name, "sim.extra_rewards", f"--sim.extra-rewards {name} {weight:g}")
    stored = replace(stored, sim=replace(stored.sim, extra_rewards=asked.sim.extra_rewards))
    return named_again(stored, {setting: getattr(asked, setting) for setting in CHOICES})


def _unnamed(name: str, setting: str, flag: str) -> PgArmError:
    return PgArmError(
        f"This run was trained with {name}, and pg_arm imports no module that only a stored file "
        f"names. If you trust that code, name it again: {flag}, or `{setting}` in Python."
    )
