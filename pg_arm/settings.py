"""The settings of a training run: the same for Python, for flags and for a TOML file."""

import math
import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from pg_arm_assets.robot_settings import RobotSettings
from pg_arm_deploy.base.checks import require, require_one_of
from pg_arm_envs import tasks
from pg_arm_envs.settings import EnvSettings

if TYPE_CHECKING:
    from pg_arm_deploy.scene import Scene

    NameOrClass = str | type[Any]
    PathOrScene = str | os.PathLike[str] | Scene
else:
    NameOrClass = PathOrScene = str  # Flags and TOML hold only names.

BUDGET_SHARES = {"quick": 0.14, "standard": 1.0, "thorough": 20.0}
Returns = Literal["whole", "to-go"]
Baseline = Literal["none", "mean", "optimal", "value"]

ARM_SHARES = ("coarse_share", "model_share", "failure_share")
_RANGES = {
    (1, 4096): ("envs",),
    (1, 100_000): ("rollout", "epochs", "updates"),
    (2, 1_000_000): ("batch",),
    (1, 10_000_000): ("buffer",),
    (0, 10_000_000): ("warmup",),
    (0, 1): ("discount", "gae_lambda", "target_rate", "noise", *ARM_SHARES),
    (1e-12, math.inf): ("learning_rate", "initial_std", "clip"),
    (0, 100): ("entropy_bonus",),
}


@dataclass(frozen=True)
class Tuning:
    """Changes to a method's defaults. A method refuses those that it does not use."""

    envs: int | None = None
    """Environments stepped together; for reinforce, the episodes in a batch."""
    hidden: tuple[int, ...] | None = None
    """The width of each hidden layer."""
    learning_rate: float | None = None
    anneal: bool | None = None
    """Lower the learning rate linearly to zero over the run."""
    discount: float | None = None
    """γ, for one control tick."""
    normalise: bool | None = None
    """Scale observations and rewards by their running statistics."""
    coarse_share: float | None = None
    """The share of the steps, at the start, in which an arm decides a third as often."""
    model_share: float | None = None
    """The share of the steps, at the start, on a model of the servo; 0 is PyBullet alone."""
    failure_share: float | None = None
    """The share of an arm's episodes that repeat the start and goal of a failed one."""
    rollout: int | None = None
    """Steps of each environment between updates."""
    initial_std: float | None = None
    """The Gaussian policy's first standard deviation; actions span ±1."""
    gae_lambda: float | None = None
    entropy_bonus: float | None = None
    epochs: int | None = None
    """Passes over a rollout."""
    batch: int | None = None
    """Samples in a gradient step."""
    clip: float | None = None
    """How far PPO lets a probability ratio stray from 1."""
    returns: Returns | None = None
    """Weigh each action by the episode's whole return, or by the reward to go."""
    baseline: Baseline | None = None
    """What is subtracted from that weight."""
    buffer: int | None = None
    """Transitions kept for replay."""
    warmup: int | None = None
    """Steps of random actions before the first update."""
    updates: int | None = None
    """Gradient steps after each rollout."""
    target_rate: float | None = None
    """The share by which a target network follows its network at each gradient step."""
    noise: float | None = None
    """Exploration: the action noise's standard deviation, or dqn's final ε."""

    def __post_init__(self) -> None:
        given = self.given()
        for (low, high), names in _RANGES.items():
            for name in given.keys() & names:
                holds = low <= getattr(self, name) <= high and math.isfinite(getattr(self, name))
                require(holds, f"tuning.{name}", given[name], f"from {low:g} to {high:g}")
        widths = (1,) if self.hidden is None else self.hidden
        holds = len(widths) <= 8 and all(1 <= width <= 2048 for width in widths)
        require(holds, "tuning.hidden", widths, "up to 8 widths from 1 to 2048")
        require_one_of("tuning.returns", self.returns or "whole", ("whole", "to-go"))
        baselines = ("none", "mean", "optimal", "value")
        require_one_of("tuning.baseline", self.baseline or "none", baselines)

    def given(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class TrainSettings(RobotSettings):
    """A training run."""

    task: NameOrClass = "reach"
    """reach, pose, axis, track, obstacles, scene, or your own as module:Class."""
    env: str | None = None
    """A Gymnasium id to train on, in place of an arm."""
    algo: NameOrClass = "ppo"
    """reinforce, qac, a2c, ppo, ddpg, td3, sac, dqn, or your own as module:Class."""
    budget: Literal["quick", "standard", "thorough"] = "standard"
    """14% of the method's standard number of steps, all of it, or twenty times as many."""
    steps: int | None = None
    """The number of environment steps, in place of a budget."""
    init: str | None = None
    """Start from the weights of this run. On the command line, its settings are the defaults."""
    scene: PathOrScene | None = None
    """A scene file: your own cell, for the task scene. With init, it specialises that run."""
    seed: int = 0
    workers: int = 2
    """Cores to use. It changes the speed, and never the result."""
    out: str | None = None
    """The run's folder; by default a new one under runs/."""
    tensorboard: bool = False
    """Log to TensorBoard too. Needs the tensorboard extra."""
    sim: EnvSettings = field(default_factory=EnvSettings)
    tuning: Tuning = field(default_factory=Tuning)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "init", self.init and os.fspath(self.init))
        if isinstance(self.scene, os.PathLike):
            object.__setattr__(self, "scene", os.fspath(self.scene))
        if isinstance(self.task, str) and ":" not in self.task:
            require_one_of("task", self.task, [*tasks.names(), "module:Class"])
        require_one_of("budget", self.budget, BUDGET_SHARES)
        require((self.steps or 0) >= 0, "steps", self.steps, "0 or more")
        require(0 <= self.seed < 2**63, "seed", self.seed, "from 0 to 2⁶³ - 1")
        require(1 <= self.workers <= 256, "workers", self.workers, "from 1 to 256")
        if self.env:
            arm_defaults = vars(RobotSettings()) | {"sim": EnvSettings(), "task": "reach"}
            arm_defaults["scene"] = None
            for name, default in arm_defaults.items():
                value = getattr(self, name)
                require(value == default, name, value, "left out when training on another env")
            for name in ARM_SHARES:
                share = getattr(self.tuning, name)
                require(not share, f"tuning.{name}", share, "0 when training on another env")
