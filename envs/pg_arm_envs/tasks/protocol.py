"""What a task is to the control law and to the episodes."""

from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from pg_arm_deploy.base.plugins import load_named

from pg_arm_deploy.base.arrays import Array, Tensor
from pg_arm_deploy.base.checks import require_one_of
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_envs import tasks
from pg_arm_envs.collision.clearance import Clearances
from pg_arm_envs.kinematics.forward import Kinematics, KinematicState
from pg_arm_envs.model.arm import Arm

if TYPE_CHECKING:
    from pg_arm_envs.env.sampler import EpisodeSampler

Goal = dict[str, Tensor]  # the exported file's inputs that say what to do, by name
Block = tuple[Tensor, Tensor]  # three rows of a Jacobian, and of the error; lengths in reaches
EpisodeSpecs = dict[str, Array]  # all that is drawn for some episodes, a row each


class ArmState(NamedTuple):
    """The arm as it will stand once it has caught up; arrays are (batch, joints) [rad or m].

    Attributes:
        off_centre: -1 at a joint's lower limit, and 1 at its upper one.
        step: What the last tick added to the command.
        behind: The reading, less `position`.
    """

    position: Tensor
    posture: KinematicState
    normalised_position: Tensor
    step: Tensor
    behind: Tensor
    near: Clearances


class Aim(NamedTuple):
    """What a task makes of a situation and its goal.

    Attributes:
        error: The distance left, with any angle counted as one, (batch, 1) [m].
        joint_distance: About how far the joints have to go, (batch, 1), in joint units.
        parts: The task's parts of the observation, by name, each (batch, width).
        point: Where the tool is steered to, (batch, 3) [m].
        lead: The step that keeps up with the goal's own motion, (batch, joints).
        memory: What to hand to the next call.
    """

    error: Tensor
    joint_distance: Tensor
    parts: dict[str, Tensor]
    point: Tensor
    lead: Tensor
    memory: Tensor


class Task(Protocol):
    """A frozen dataclass. `aim` and `miss` are exported, and so keep to the array API.

    Attributes:
        inputs: The names in a goal.
        tolerance: The distance [m] that counts as there; an angle counts within a degree.
        moving: Whether the goal moves by itself.
        effort: How many times as many steps as reaching it takes to learn.
    """

    inputs: ClassVar[tuple[str, ...]]
    tolerance: ClassVar[float]
    moving: ClassVar[bool]
    effort: ClassVar[float]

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

    def aim(self, now: ArmState, goal: Goal, memory: Tensor) -> Aim: ...

    def blocks(self, posture: KinematicState, goal: Goal) -> list[Block]:
        """The task's Jacobian and its error."""

    def miss(self, posture: KinematicState, goal: Goal) -> tuple[Tensor, Tensor]:
        """The distance [m] and the angle [rad] from the goal, each (batch, 1)."""

    def draw(
        self, sampler: "EpisodeSampler", rng: np.random.Generator, starts: Array
    ) -> EpisodeSpecs:
        """A goal for each of `starts`, in whatever form `goal_at` needs."""

    def goal_at(self, cases: EpisodeSpecs, seconds: Array) -> Goal:
        """The goals at `seconds` (batch,) into their episodes."""


def spheres_of(goal: Goal) -> Array:
    """The goal's obstacles, (batch, count, 4); in most tasks, none."""
    return np.asarray(goal.get("obstacles", np.zeros((len(goal["goal_position"]), 0, 4))))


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
