"""What a step of a batch of environments gives."""

from typing import NamedTuple

from pg_arm_deploy.base.arrays import Array


class StepResult(NamedTuple):
    """One step's results, a row an environment. No episode has been reset yet."""

    observation: Array
    reward: Array
    terminated: Array
    truncated: Array
    info: dict[str, Array]
