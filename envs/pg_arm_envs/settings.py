"""Settings of the environments."""

import math
from dataclasses import dataclass, field
from typing import Literal

from pg_arm_deploy.base.checks import require, require_one_of
from pg_arm_envs.disturbances import NO_DISTURBANCES as NO_DISTURBANCES
from pg_arm_envs.disturbances import STOCK_GAIN as STOCK_GAIN
from pg_arm_envs.disturbances import STOCK_HZ as STOCK_HZ
from pg_arm_envs.disturbances import Disturbances as Disturbances

ActionMode = Literal["guided", "scaled", "step", "absolute"]
Simulator = Literal["pybullet", "mujoco"]
SIMULATORS = ("pybullet", "mujoco")
MAX_OBSTACLES = 32
MIN_SHAPES, MAX_SHAPES = 32, 256
CONTROL_RATES = (20, 24, 30, 40, 48, 60, 80, 120)


@dataclass(frozen=True)
class RewardWeights:
    """The weight of each reward term."""

    progress: float = 1.0
    """The fall in 0.5 log(error + tolerance / 5) + 5 error / reach; dense reward only."""
    success: float = 3.0
    """1 on the tick on which the tool comes to rest at the goal."""
    collision: float = 6.0
    """-1 on the tick on which the arm touches anything."""
    joint_limits: float = 0.3
    """Minus the sum of (share of half its range that a joint is off centre)⁸, a second; dense."""
    acceleration: float = 0.01
    """Minus the mean squared acceleration, as a share of its limit; dense reward only."""
    time: float = 1.0
    """Minus the tick's length [s]; dense reward only."""
    path: float = 0.3
    """Minus the length of the joints' step [rad]; dense reward only."""
    jerk: float = 0.01
    """Minus the mean squared change of acceleration, as a share of its limit; dense reward only."""

    def __post_init__(self) -> None:
        for name, weight in vars(self).items():
            require(0 <= weight < math.inf, f"weights.{name}", weight, "0 or more")


@dataclass(frozen=True)
class EnvSettings:
    """How an arm's episodes run."""

    action_mode: ActionMode = "guided"
    """A subgoal along or beside the way that inverse kinematics found, joint steps scaled by the
    remaining error, plain joint steps, or absolute angles."""
    observe: Literal["all", "partial"] = "all"
    """partial hides how the arm is moving, which makes the task a POMDP."""
    reward: Literal["dense", "sparse"] = "dense"
    weights: RewardWeights = field(default_factory=RewardWeights)
    extra_rewards: dict[str, float] = field(default_factory=dict)
    """The weight of each reward term of your own, by its module:Class; in Python, a class or an
    instance serves as the key too."""
    control_hz: int = 30
    """Control ticks a second."""
    substeps: int = 1
    """Physics steps in a tick. PyBullet's own 240 Hz is 8 at 30 ticks a second."""
    episode_seconds: float = 6.0
    """Simulated time after which an episode is truncated [s]."""
    guard: bool = True
    """Let a command through only if the arm can still brake from it without a collision."""
    obstacles: bool = False
    """Avoid spheres that are given at run time. The task `obstacles` always does."""
    max_obstacles: int = 4
    """How many spheres the file then takes."""
    max_shapes: int = MIN_SHAPES
    """How many shapes a file of the task `scene` takes. A tick's time grows with it."""
    disturbances: Disturbances = field(default_factory=Disturbances)

    def __post_init__(self) -> None:
        require_one_of("action_mode", self.action_mode, ("guided", "scaled", "step", "absolute"))
        require_one_of("observe", self.observe, ("all", "partial"))
        require_one_of("reward", self.reward, ("dense", "sparse"))
        require_one_of("control_hz", self.control_hz, CONTROL_RATES)
        finest = STOCK_HZ // self.control_hz
        require_one_of("substeps", self.substeps, [n for n in range(1, 13) if finest % n == 0])
        most = self.max_obstacles
        require(3 <= most <= MAX_OBSTACLES, "max_obstacles", most, f"from 3 to {MAX_OBSTACLES}")
        most, allowed = self.max_shapes, f"from {MIN_SHAPES} to {MAX_SHAPES}"
        require(MIN_SHAPES <= most <= MAX_SHAPES, "max_shapes", most, allowed)
        seconds = self.episode_seconds
        require(0.1 <= seconds <= 600, "episode_seconds", seconds, "from 0.1 to 600")

    def spheres(self, task_has_obstacles: bool) -> int:
        return self.max_obstacles * (self.obstacles or task_has_obstacles)

    @property
    def episode_ticks(self) -> int:
        return round(self.episode_seconds * self.control_hz)
