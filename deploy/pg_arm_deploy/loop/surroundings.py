"""What the loop knows to be around the arm, and what it tells the guard of that.

The guard keeps everything apart, and covers a gripper at every opening. To grasp a part or to set
one down, some things must touch. So a part may be *in contact*, from a move that asks for that
until the guard has room again. On straight moves, the guard is then not told of it while it stands
in the scene, and is told of it smaller while it is carried. On free moves it is told everything.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.inputs import Goal
from pg_arm_deploy.loop.move import Move
from pg_arm_deploy.loop.tool_probe import ToolProbe
from pg_arm_deploy.scene import Pose, Scene
from pg_arm_deploy.scene.distances import signed_distances
from pg_arm_deploy.shape_rows import SIZE

CONTACT_DEPTH = 0.008  # m off each side of a carried part: the guard's margin, and a goal's room
MIN_CORE = 0.001  # m that is left of a part thinner than that
RELEASE_ROOM = 0.004  # m; with less, the guard would check the arm's speed as the part returns
MAX_GRASP = 0.3  # m from the tool to a part that it picks up: a long gripper, if that is its flange


@dataclass(frozen=True, eq=False)
class Surroundings:
    """A value, so a tick sees all of a change or none of it.

    Attributes:
        obstacles: Rows of x, y, z and radius [m].
        scene: None unless the file is of the task `scene`.
        contact: The names of the parts that are in contact.
        allows_contact: False during a free move.
    """

    obstacles: ArrayLike | None = None
    scene: Scene | None = None
    contact: frozenset[str] = frozenset()
    allows_contact: bool = True

    @cached_property
    def guarded(self) -> Scene:
        """The scene without the standing parts that the guard is not told of."""
        scene = self.require_scene()
        return replace(
            scene, shapes={n: s for n, s in scene.shapes.items() if n not in self._allowed}
        )

    def around(self, goal: Goal) -> Goal:
        """`goal` with the obstacles, unless it names its own, and with the scene's rows."""
        if goal.obstacles is None:
            goal = goal._replace(obstacles=self.obstacles)
        if self.scene is None:
            return goal
        shapes, carried = self._rows
        return goal._replace(shapes=shapes, carried=carried)

    def with_scene(self, scene: Scene) -> "Surroundings":
        return replace(self, scene=scene, contact=self.contact.intersection(scene.names))

    def during(self, move: Move) -> "Surroundings":
        """As they are once `move` has begun."""
        obstacles = self.obstacles if move.goal.obstacles is None else move.goal.obstacles
        contact = self.contact | self._asked_for(move), bool(np.any(move.goal.straight))
        if obstacles is self.obstacles and contact == (self.contact, self.allows_contact):
            return self  # with its rows, for a move that is given anew at each tick
        return Surroundings(obstacles, self.scene, *contact)

    def after(self, move: Move, tool: Pose, is_there: bool = True) -> "Surroundings":
        """As they are once `move` has picked its part up or put it down, with the tool at `tool`.

        Args:
            is_there: If false, the part is picked up as if it were at the tool. That serves to
                check the rest of a program.
        """
        if move.put_down:
            return self.put_down(tool)
        if move.pick_up is None:
            return self
        scene = self.require_scene()
        if is_there:
            return self.picked_up(move.pick_up, tool)
        return self.with_scene(scene.picked_up(move.pick_up, scene.shape(move.pick_up).pose))

    def picked_up(self, name: str, tool: Pose) -> "Surroundings":
        scene = self.require_scene()
        distance = signed_distances(scene.shape(name).rows, np.array([tool.position])).min()
        if distance > MAX_GRASP:
            raise PgArmError(
                f"{name!r} is {distance:.2f} m from the tool: too far to be picked up."
            )
        return Surroundings(self.obstacles, scene.picked_up(name, tool), self.contact | {name})

    def put_down(self, tool: Pose) -> "Surroundings":
        scene = self.require_scene()
        return Surroundings(
            self.obstacles, scene.put_down(tool), self.contact | {scene.carried_name}
        )

    def contacts_left(self, move: Move, probe: ToolProbe, position: Array) -> set[str]:
        """Those that `move` does not ask for, and that an arm at `position` is clear of."""
        unasked = self.contact - self._asked_for(move)
        return {name for name in unasked if self._room_of(name, probe, position) >= RELEASE_ROOM}

    def without_contact(self, names: set[str]) -> "Surroundings":
        return replace(self, contact=self.contact - names) if names else self

    def allowing_contact(self) -> "Surroundings":
        """What a simulator should hold the arm to: a part in contact is meant to touch."""
        return (
            self if self.allows_contact or not self.contact else replace(self, allows_contact=True)
        )

    def require_scene(self) -> Scene:
        if self.scene is None:
            raise PgArmError("This policy takes no scene. Train one with --task scene.")
        return self.scene

    def _room_of(self, name: str, probe: ToolProbe, position: Array) -> float:
        """What the guard would see if the part `name` were no longer in contact [m]."""
        scene = self.require_scene()
        if name not in scene.names:
            return math.inf
        if name in scene.shapes:
            return probe.room(position, Goal(shapes=scene.shapes[name].rows))
        return probe.room(position, self.around(Goal())._replace(carried=scene.carried_row()))

    def _asked_for(self, move: Move) -> frozenset[str]:
        if self.scene is None:
            return frozenset()
        placed = self.scene.carried_name if move.put_down and self.scene.carried else None
        return frozenset(name for name in (move.touch, move.pick_up, placed) if name is not None)

    @property
    def _allowed(self) -> frozenset[str]:
        return self.contact if self.allows_contact else frozenset()

    @cached_property
    def _rows(self) -> tuple[Array, Array]:
        scene = self.guarded
        carried = scene.carried_row()
        if scene.carried and scene.carried_name in self._allowed:
            carried[SIZE] = np.maximum(carried[SIZE] - 2 * CONTACT_DEPTH, MIN_CORE)
        return scene.rows(), carried
