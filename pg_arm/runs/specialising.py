"""Specialising a general policy of the task `scene` for a user's own cell."""

from dataclasses import replace

from pg_arm.learning.method import choose_method
from pg_arm.settings import BUDGET_SHARES, TrainSettings, Tuning

STEPS = 2_000_000  # as the standard budget: a minute or two on two cores
RATE_SHARE = 0.6  # of the method's learning rate, as the weights begin close to good ones
GENERATED_SHARE = 0.2  # of the episodes, in scenes that keep the policy general


def with_specialising_defaults(settings: TrainSettings) -> TrainSettings:
    """For the steps and the learning rate, if this is a warm start in a scene."""
    if not (settings.init and settings.scene):
        return settings
    afresh = replace(settings, init=None, steps=None, tuning=Tuning())
    rate = (
        settings.tuning.learning_rate or RATE_SHARE * choose_method(afresh).settings.learning_rate
    )
    steps = round(STEPS * BUDGET_SHARES[settings.budget])
    return replace(
        settings,
        steps=steps if settings.steps is None else settings.steps,
        tuning=replace(settings.tuning, learning_rate=rate),
    )
