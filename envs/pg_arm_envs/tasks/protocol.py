"""What a task is to the control law and to the episodes: a kind of goal, and how to draw one."""

from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from pg_arm_deploy.base.arrays import Array, Tensor
from pg_arm_deploy.base.checks import require_one_of
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.plugins import load_named
from pg_arm_envs import tasks
from pg_arm_envs.build.configurations import ConfigurationSampler
from pg_arm_envs.kinematics.forward import Kinematics, KinematicState
from pg_arm_envs.model.arm import Arm

Goal = dict[str, Tensor]  # the exported file's inputs that say where the tool should be, by name
EpisodeSpecs = dict[str, Array]  # all that is drawn for some episodes, a row each


class ArmState(NamedTuple):
    """The arm as it will stand once it has caught up; arrays are (batch, joints) [rad or m].

    Attributes:
        normalised_position: −1 at a joint's lower limit, and 1 at its upper one.
        step: What the last tick added to the setpoint.
        behind: The reading, less `position`.
    """

    position: Tensor
    kinematic: KinematicState
    normalised_position: Tensor
    step: Tensor
    behind: Tensor


class TaskOutput(NamedTuple):
    """What a task makes of the arm's state and its goal. Lengths are in reaches.

    Attributes:
        goal: What the tool is steered to, which may lie ahead of a goal that moves.
        jacobian: As `Task.residual` gives it; likewise `residual`, whose length is `error`.
        local_step: The damped least-squares step to the goal, (batch, joints) [joint units].
        distance: About how far the joints have to go, (batch, 1) [joint units].
        parts: The task's parts of the observation, by name, each (batch, width).
        feedforward: The step that keeps up with the goal's own motion, (batch, joints) [rad or m].
        memory: What to hand to the next call.
    """

    goal: Goal
    jacobian: Tensor
    residual: Tensor
    error: Tensor
    local_step: Tensor
    distance: Tensor
    parts: dict[str, Tensor]
    feedforward: Tensor
    memory: Tensor


class Sampler(Protocol):
    """What a task draws its goals with."""

    arm: Arm
    poses: ConfigurationSampler

    def goal_poses(self, rng: np.random.Generator, count: int) -> Array:
        """Free joint configurations, with the tool in the cell's goal region if there is one."""


class Task(Protocol):
    """A frozen dataclass. All but `goal_of`, `draw` and `goal_at` is exported, and so keeps to the
    array API.

    Attributes:
        inputs: The names in a goal.
        tolerance: The distance [m] that counts as there; an angle counts within a degree.
        moving: Whether the goal moves by itself.
        among_obstacles: Whether the file takes spheres, even if the settings do not ask for it.
        among_shapes: Whether it takes a scene: shapes, and a carried part.
        budget_factor: How many times as many steps as reaching it takes to learn.
        homing: The share of the way home that a long move takes the spare joints.
        ik_seeds: The size of the table from which inverse kinematics begins.
    """

    inputs: ClassVar[tuple[str, ...]]
    tolerance: ClassVar[float]
    moving: ClassVar[bool]
    among_obstacles: ClassVar[bool]
    among_shapes: ClassVar[bool]
    budget_factor: ClassVar[float]
    homing: ClassVar[float]
    ik_seeds: ClassVar[int]

    @property
    def kinematics(self) -> Kinematics: ...

    @property
    def control_hz(self) -> float: ...

    @property
    def memory_size(self) -> int: ...

    @property
    def reach(self) -> float: ...

    @classmethod
    def of(cls, arm: Arm, control_hz: float) -> Self: ...

    def aim(self, now: ArmState, goal: Goal, memory: Tensor) -> TaskOutput: ...

    def residual(self, kinematic: KinematicState, goal: Goal) -> tuple[Tensor, Tensor]:
        """The task's Jacobian (batch, rows, joints), in reaches a joint unit, and what is left to
        the goal (batch, rows, 1), in reaches. There are three rows, or six."""

    def miss(self, kinematic: KinematicState, goal: Goal) -> tuple[Tensor, Tensor]:
        """The distance [m] and the angle [rad] from the goal, each (batch, 1)."""

    def features(self, goal: Goal) -> Tensor:
        """The goal as a point (batch, width), in a space where like goals lie close."""

    def goal_of(self, kinematic: KinematicState) -> Goal:
        """The goal that the arm meets as it stands."""

    def draw(self, sampler: Sampler, rng: np.random.Generator, starts: Array) -> EpisodeSpecs:
        """A goal for each of `starts`, in whatever form `goal_at` needs, and as `solution` a
        joint configuration that meets it at first."""

    def goal_at(self, specs: EpisodeSpecs, seconds: Array) -> Goal:
        """The goals at `seconds` (batch,) into their episodes."""


TaskChoice = str | type[Task]


def choose_task(task: TaskChoice) -> type[Task]:
    """A built-in task by its name, one named `module:Class`, or the class itself."""
    if isinstance(task, str) and ":" not in task:
        require_one_of("task", task, [*tasks.names(), "module:Class"])
        task = f"{tasks.__name__}.{task}:{task.title()}"
    chosen: type[Task] = load_named(task, "task") if isinstance(task, str) else task
    if lacking := [name for name in ("of", "aim", "draw") if not hasattr(chosen, name)]:
        raise PgArmError(
            f"{chosen!r} is no task: it lacks {', '.join(lacking)}. Derive from Reach."
        )
    return chosen


def task_name(task: TaskChoice) -> str:
    """As it is stored: a built-in task's name, or `module:Class`. Nothing is imported."""
    if isinstance(task, str):
        return task
    package, _, module = task.__module__.rpartition(".")
    return module if package == tasks.__name__ else f"{task.__module__}:{task.__qualname__}"
