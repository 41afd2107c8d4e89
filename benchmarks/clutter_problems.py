"""The clutter benchmark's problems, and a quick test of whether an arm is free among their shapes.

A problems file is a JSON list. Each problem has a `family`, a `start` and a `goal` by joint name,
and `shapes` as rows of the exported file's input of that name.
"""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from pg_arm_assets.description import transform_points
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.input_checks import checked_shapes
from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION, WIDTH
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.client import pb
from pg_arm_envs.sim.bullet.shapes import geometry
from pg_arm_envs.sim.bullet.world import BulletWorld
from pg_arm_envs.sim.scene import half_sizes

ROOM = 0.015  # m that a problem must leave around the arm, at the start and at the goal


@dataclass(frozen=True)
class Problem:
    """`number` is its place in the file. A contender is told only the tool's pose at `goal`."""

    number: int
    family: str
    start: np.ndarray
    goal: np.ndarray
    shapes: np.ndarray


class _Stored(msgspec.Struct):
    family: str
    start: dict[str, float]
    goal: dict[str, float]
    shapes: list[list[float]]


def read_problems(path: Path, joint_names: Sequence[str]) -> list[Problem]:
    try:
        stored = msgspec.json.decode(path.read_text("utf-8-sig"), type=list[_Stored])
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise PgArmError(f"{path} is not a file of problems: {error}.") from None
    problems = []
    for number, each in enumerate(stored):
        if lacking := [n for n in joint_names if n not in each.start or n not in each.goal]:
            raise PgArmError(f"Problem {number} is for another arm: it has no joint {lacking[0]}.")
        ends = np.array([[end[name] for name in joint_names] for end in (each.start, each.goal)])
        (shapes,) = checked_shapes(f"problem {number}", each.shapes, (len(each.shapes), WIDTH))
        problems.append(Problem(number, each.family, *ends, shapes[shapes[:, KIND] > 0]))
    return problems


def with_room(problems: list[Problem], arm: Arm) -> list[Problem]:
    """Those with both ends within the joints' limits, and `ROOM` around the arm there."""
    scene, kept = PaddedScene(arm, ROOM), []
    for problem in problems:
        scene.arrange(problem.shapes)
        ends = np.array([problem.start, problem.goal])
        in_range = np.all((arm.limits.lower <= ends) & (ends <= arm.limits.upper))
        if in_range and all(map(scene.is_free, ends.tolist())):
            kept.append(problem)
    return kept


def holding(arm: Arm, size: Sequence[float]) -> Arm:
    """With a box of this `size` [m] around the tool point, as one more hull of the last link."""
    description = arm.description
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * size
    segments, last = list(description.segments), description.segments[description.tool_segment]
    hulls = [*last.hulls, transform_points(description.tool, corners)]
    segments[description.tool_segment] = dataclasses.replace(last, hulls=hulls)
    description = dataclasses.replace(description, segments=segments)
    return dataclasses.replace(arm, rig=dataclasses.replace(arm.rig, description=description))


class PaddedScene:
    """The arm among shapes that are grown by `padding` [m], with rounded edges.

    Growing them lets PyBullet's broad phase do the work, which is five times as quick as asking
    for each distance.
    """

    def __init__(self, arm: Arm, padding: float) -> None:
        self._world, self._padding = BulletWorld(arm.rig, arm.ignored_pairs), padding
        self._bodies: list[int] = []

    def arrange(self, shapes: np.ndarray) -> None:
        for body in self._bodies:
            pb.removeBody(body, self._world.client)
        self._bodies = [self._added(row) for row in shapes]

    def is_free(self, position: Sequence[float]) -> bool:
        world = self._world
        world.pose(position)
        pb.performCollisionDetection(world.client)
        return all(point[8] > 0 for point in pb.getContactPoints(physicsClientId=world.client))

    def _added(self, row: np.ndarray) -> int:
        half, client = half_sizes(row) + self._padding, {"physicsClientId": self._world.client}
        shape = pb.createCollisionShape(**geometry(row[KIND], half), **client)
        pose = row[CENTRE], row[QUATERNION] / (np.linalg.norm(row[QUATERNION]) or 1)
        body = pb.createMultiBody(0, shape, -1, *pose, useMaximalCoordinates=True, **client)
        pb.changeDynamics(body, -1, collisionMargin=self._padding, **client)
        return body
