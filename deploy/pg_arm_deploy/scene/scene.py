"""Named shapes around the arm, and the part that it carries."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.scene import tables
from pg_arm_deploy.scene.goal_region import GoalRegion
from pg_arm_deploy.scene.pose import Pose
from pg_arm_deploy.scene.quantities import IN_METRES
from pg_arm_deploy.scene.shape import Shape
from pg_arm_deploy.shape_rows import WIDTH

MAX_CARRIED = 3.0  # m, in size and from the tool; longer than any part that such an arm lifts


@dataclass(frozen=True)
class Scene:
    """A value: each change gives a new scene, so threads can share one.

    Attributes:
        shapes: By name, in the URDF's root frame.
        carried: The part in the gripper, in the tool's frame.
        carried_name: What that part is called, as it will be once it is put down.
        goal_regions: By name. The arm does not avoid these.
    """

    shapes: Mapping[str, Shape] = field(default_factory=dict)
    carried: Shape | None = None
    carried_name: str = tables.CARRIED_NAME
    goal_regions: Mapping[str, GoalRegion] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Copies, so that the caller's dictionaries cannot change the scene.
        object.__setattr__(self, "shapes", dict(self.shapes))
        object.__setattr__(self, "goal_regions", dict(self.goal_regions))
        carried = {} if self.carried is None else {self.carried_name: self.carried}
        for name, shape in (*self.shapes.items(), *carried.items()):
            require(isinstance(name, str) and name != "", "A shape's name", name, "some text")
            require(isinstance(shape, Shape), f"The shape {name!r}", shape, "a Shape")
        if self.carried and self.carried_name in self.shapes:
            raise PgArmError(f"A shape and the carried part are both named {self.carried_name!r}.")
        if self.carried and np.abs(self.carried_row()[1:]).max() > MAX_CARRIED:
            raise PgArmError(
                f"The carried part {self.carried_name!r} is over {MAX_CARRIED:g} m long, or that "
                f"far from the tool. {IN_METRES}"
            )

    @classmethod
    def load(cls, path: str | Path) -> "Scene":
        """From a TOML file. The paths of its meshes are relative to its folder."""
        path = Path(path).expanduser()
        table = tables.read_toml(path)
        try:
            return cls.from_tables(table, path.parent)
        except PgArmError as error:
            raise PgArmError(f"{path}: {error}") from None

    @classmethod
    def from_tables(cls, table: Mapping[str, Any], folder: Path = Path()) -> "Scene":
        """From what such a file holds: any of `shapes`, `carried` and `goal_regions`."""
        return cls(**tables.scene_fields(table, folder))

    @property
    def names(self) -> list[str]:
        """Of the shapes, and of the carried part."""
        return [*self.shapes, *([self.carried_name] if self.carried else [])]

    def rows(self) -> Array:
        """The file's input `shapes`, (count, 11) float32. A mesh takes several rows."""
        empty = np.zeros((0, WIDTH), np.float32)
        return np.concatenate([empty, *(shape.rows for shape in self.shapes.values())])

    def row_names(self) -> list[str]:
        """The name of the shape that each of `rows` belongs to."""
        return [name for name, shape in self.shapes.items() for _ in shape.pieces]

    def carried_row(self) -> Array:
        """The file's input `carried`, (11,) float32; zeros for none."""
        part = self.carried
        return np.array(part.envelope.row(part.pose) if part else np.zeros(WIDTH), np.float32)

    def shape(self, name: str) -> Shape:
        if self.carried and name == self.carried_name:
            raise PgArmError(f"{name!r} is being carried. Put it down first.")
        if name not in self.shapes:
            names = ", ".join(self.shapes) or "none"
            raise PgArmError(f"The scene has no shape {name!r}. Its shapes: {names}.")
        return self.shapes[name]

    def added(self, name: str, shape: Shape) -> "Scene":
        if name in self.shapes:
            raise PgArmError(f"The scene already has a shape {name!r}. Move it, or remove it.")
        return replace(self, shapes={**self.shapes, name: shape})

    def moved(
        self,
        name: str,
        position: ArrayLike,
        quaternion: ArrayLike | None = None,
        rpy: ArrayLike | None = None,
    ) -> "Scene":
        """With neither `quaternion` nor `rpy`, the shape stays turned as it is."""
        shape = self.shape(name)
        kept = shape.pose.quaternion if quaternion is None and rpy is None else quaternion
        return replace(self, shapes={**self.shapes, name: shape.at(Pose.of(position, kept, rpy))})

    def removed(self, name: str) -> "Scene":
        """`name` may also be the carried part's."""
        if self.carried and name == self.carried_name:
            return replace(self, carried=None, carried_name=tables.CARRIED_NAME)
        self.shape(name)
        return replace(self, shapes={n: shape for n, shape in self.shapes.items() if n != name})

    def picked_up(self, name: str, tool: Pose) -> "Scene":
        """With the shape as the carried part, held where it is by a tool that is at `tool`."""
        if self.carried:
            raise PgArmError(f"The arm already carries {self.carried_name!r}. Put it down first.")
        shape = self.shape(name)
        held = shape.at(tool.inverse().compose(shape.pose))
        return replace(self.removed(name), carried=held, carried_name=name)

    def put_down(self, tool: Pose) -> "Scene":
        """With the carried part as a shape, where a tool that is at `tool` holds it."""
        if not self.carried:
            raise PgArmError("The arm carries nothing.")
        placed = self.carried.at(tool.compose(self.carried.pose))
        return self.removed(self.carried_name).added(self.carried_name, placed)
