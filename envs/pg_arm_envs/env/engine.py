"""What works out the control law in an environment: C that is generated from it, or NumPy."""

import os
import shutil
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from pg_arm_deploy.base.arrays import Array, Tensor, float32
from pg_arm_deploy.base.checks import require_one_of
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.c.build import compiler
from pg_arm_envs.control.law import ControlLaw
from pg_arm_envs.control.observed import Observed
from pg_arm_envs.control.request import Inputs
from pg_arm_envs.control.state import LawState
from pg_arm_envs.kinematics.forward import KinematicState

EngineChoice = Literal["auto", "c", "numpy"]
VARIABLE = "PG_ARM_ENV_ENGINE"
FEW_ARMS = 6  # With fewer, one after another is quicker than a block of mostly idle lanes.


def chosen_engine(worth_compiling: bool = True) -> EngineChoice:
    """By the user's variable, or else by the job and the compiler; never by what is cached.
    `auto` is C, unless that turns out not to work here."""
    choice: Any = os.environ.get(VARIABLE) or "auto"
    require_one_of(VARIABLE, choice, ("auto", "c", "numpy"))
    if choice == "auto" and not (worth_compiling and shutil.which(compiler()[0])):
        return "numpy"
    return choice


class Measured(NamedTuple):
    """Where an arm truly is, and its tool's distance [m] and angle [rad] from the goal (batch,)."""

    kinematic: KinematicState
    error: Tensor
    angle: Tensor


class Engine:
    """The two halves of a tick of `law`. The engines differ only in rounding.

    Args:
        inputs: Those of any one episode.
        count: How many arms most calls are for.
    """

    act: Callable[[Array, Observed], LawState]
    observe: Callable[[Array, Inputs, LawState], Observed]
    measure: Callable[[Array, Inputs], Measured]

    def __init__(self, law: ControlLaw, inputs: Inputs, count: int, choice: EngineChoice) -> None:
        self.law, self._choice, self.is_compiled = law, choice, False
        self.act, self.observe = law.act, partial(_observed, law)
        self.measure = partial(_measured, law)
        self._compiling: dict[str, Any] = {}
        if choice != "numpy":
            self._guarded(partial(self._begin_compiling, inputs, count))

    def wait(self) -> None:
        """Until the compiler is done. Nothing may be worked out before."""
        if self._compiling and not self.is_compiled:
            self._guarded(self._finish_compiling)

    def _begin_compiling(self, inputs: Inputs, count: int) -> None:
        from pg_arm_deploy.c.batched import LANES, Batched

        law, lanes = self.law, 1 if count < FEW_ARMS else LANES
        start, state = float32(law.limiter.lower[None]), law.initial_state(1)
        observed = self.observe(start, inputs, state)
        self._compiling = {
            "observe": Batched(_observed, law, (start, inputs, state), lanes),
            "act": Batched(ControlLaw.act, law, (start, observed), lanes),
            "measure": Batched(_measured, law, (start, inputs), lanes),
        }

    def _finish_compiling(self) -> None:
        for function in self._compiling.values():
            function.wait()
        vars(self).update(self._compiling, is_compiled=True)

    def _guarded(self, attempt: Callable[[], None]) -> None:
        try:
            attempt()
        except PgArmError as error:
            if self._choice == "c":
                raise
            self._compiling = {}
            warnings.warn(f"The control law runs on NumPy, which is slower. {error}", stacklevel=1)


def _observed(law: ControlLaw, reading: Tensor, inputs: Inputs, state: LawState) -> Observed:
    return law.observe(reading, inputs, state)[0]


def _measured(law: ControlLaw, position: Tensor, inputs: Inputs) -> Measured:
    kinematic = law.task.kinematics.forward(position)
    return Measured(kinematic, *(miss[:, 0] for miss in law.task.miss(kinematic, inputs)))
