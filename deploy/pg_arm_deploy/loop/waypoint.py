"""One line of a program: where to go, how, and what to do there."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

from numpy.typing import ArrayLike

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.inputs import Goal

Joints: TypeAlias = Mapping[str, float] | str | ArrayLike


@dataclass(frozen=True)
class Waypoint:
    """A goal, in the URDF's root frame. With no position and no joints, the arm stays at the last.

    Attributes:
        position: x, y, z [m].
        orientation: A quaternion x, y, z, w, for the tasks `pose`, `axis` and `scene`.
        joints: In place of those: an angle for each joint [rad or m], by name or in the policy's
            order; or `home`, or the name of one of the SRDF's poses.
        straight: Keep the tool on the straight line to here, and turn it evenly.
        speed: For the move to here, as a share of the run's speed.
        tool_speed: The most that a straight move may go, at a speed of 1 [m/s].
        blend: Go on to the next waypoint as soon as the tool is this near [m].
        gripper: The opening to ask for on arrival, from 0 (closed) to 1 (open).
        wait: How long to stay [s]; by default a second if the gripper moves.
        obstacles: Rows of x, y, z and radius [m], which replace the loop's from this move on.
        touch: A shape of the scene that the gripper may touch on this straight move, or the
            carried part, which may then touch what it rests on.
        pick_up: As `touch`; and once the wait is over, that shape is the carried part.
        put_down: The carried part may touch down on this straight move; and once the wait is
            over, it is a shape of the scene.
        name: What messages call it.
    """

    position: ArrayLike | None = None
    orientation: ArrayLike | None = None
    _: KW_ONLY
    joints: Joints | None = None
    straight: bool = False
    speed: float = 1.0
    tool_speed: float | None = None
    blend: float = 0.0
    gripper: float | None = None
    wait: float | None = None
    obstacles: ArrayLike | None = None
    touch: str | None = None
    pick_up: str | None = None
    put_down: bool = False
    name: str = ""


GoalLike: TypeAlias = Waypoint | Goal | ArrayLike
GoalSource: TypeAlias = GoalLike | Callable[[float], GoalLike]


def label(number: int, name: str) -> str:
    """How a message names the waypoint that is `number` in its program, counted from 1."""
    return f"Waypoint {number}" + (f", {name!r}" if name else "")


@contextlib.contextmanager
def labelled(number: int, name: str, is_alone: bool = False) -> Iterator[None]:
    """Errors in the block name the waypoint, unless it is the only one."""
    try:
        yield
    except PgArmError as error:
        if is_alone:
            raise
        raise PgArmError(f"{label(number, name)}: {error}") from None
