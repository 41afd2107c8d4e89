"""The settings of a scoring."""

import dataclasses
import math
import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pg_arm.settings import PathOrScene
from pg_arm_deploy.base.checks import require, require_one_of
from pg_arm_envs.settings import NO_DISTURBANCES, SIMULATORS, STOCK_GAIN, Disturbances, Simulator

if TYPE_CHECKING:
    from pg_arm_envs.model.arm import Arm

MAX_EPISODES = 1_000_000


@dataclass(frozen=True, kw_only=True)
class EvalSettings:
    """Which episodes are played, and under what conditions."""

    episodes: int = 500
    seed: int = 0
    scene: PathOrScene | None = None
    """A scene file: your own cell, for a policy of the task scene. A run that is specialised for
    one uses its own copy, unless this is "generated"."""
    tolerance_mm: float | None = None
    """By default the file's: 1, or 2 for a goal that moves, or what coarse encoders support."""
    span: float = 1.0
    """Draw starts and goals from this middle share of each joint's range."""
    delay_ms: float = 0.0
    """How late commands arrive."""
    noise: float = 0.0
    """The encoders' standard deviation [rad]."""
    payload: float = 0.0
    """Mass added to the last link [kg]."""
    gain: float = STOCK_GAIN
    """The share of its error that a servo removes in 1/240 s."""
    resolution: float = 0.0
    """The encoders' step [rad]."""
    dead_band: float = 0.0
    """The error, either way, that a servo ignores [rad]."""
    backlash: float = 0.0
    """The whole play of a joint's gears [rad]."""
    friction: float = 0.0
    """The further error at which a joint breaks loose; it then slips by half of it [rad]."""
    sag: float = 0.0
    """How far gravity bends the most loaded joint in its worst pose [rad]."""
    as_trained: bool = False
    """Draw every disturbance from the ranges that the file was trained on."""
    simulator: Simulator = "pybullet"

    def __post_init__(self) -> None:
        require(
            1 <= self.episodes <= MAX_EPISODES, "episodes", self.episodes, "from 1 to 1,000,000"
        )
        holds = self.tolerance_mm is None or 0 < self.tolerance_mm < math.inf
        require(holds, "tolerance_mm", self.tolerance_mm, "above 0")
        require(0 < self.span <= 1, "span", self.span, "above 0, and at most 1")
        require(self.seed >= 0, "seed", self.seed, "0 or more")
        require_one_of("simulator", self.simulator, SIMULATORS)
        alone = not self.as_trained or self.disturbances() == NO_DISTURBANCES
        require(alone, "as_trained", True, "left out when a disturbance is given")

    def disturbances(self) -> Disturbances:
        given = {n: 2 * (v,) for n, v in vars(self).items() if n in vars(NO_DISTURBANCES)}
        return dataclasses.replace(NO_DISTURBANCES, **given)

    def tolerance(self, arm: "Arm", of_file: float) -> float:
        """The one asked for; else the file's, or more if these encoders need it [m]."""
        from pg_arm_envs.control.rest_latch import finest_tolerance  # `--help` needs no NumPy.

        if self.tolerance_mm:
            return 1e-3 * self.tolerance_mm
        return max(of_file, finest_tolerance(arm, self.disturbances()))

    def flags(self) -> str:
        """As they would be typed, without the defaults. A `Scene` object is shown as FILE."""
        words = []
        for field in dataclasses.fields(EvalSettings):
            if (value := getattr(self, field.name)) != field.default:
                value = "FILE" if dataclasses.is_dataclass(value) else value
                words += [f"--{field.name.replace('_', '-')}", *[str(value)] * (value is not True)]
        return shlex.join(words)
