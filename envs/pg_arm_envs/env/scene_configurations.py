"""Joint configurations that leave the guard its room in a given scene."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.scene import GoalRegion, Scene
from pg_arm_deploy.shape_rows import CENTRE, QUATERNION, SIZE
from pg_arm_envs.build.configurations import ConfigurationSampler
from pg_arm_envs.collision.room import SETTLING_ROOM, Room
from pg_arm_envs.kinematics.batch_ik import BatchIk
from pg_arm_envs.model.arm import Arm, joint_units
from pg_arm_envs.tasks.axis import Axis
from pg_arm_envs.tasks.reach import Reach

# A point gets up to 48 seeds, so that one which few configurations reach is not passed over.
SEEDS_BY_ROUND = (2, 6, 16, 24)
MIN_TRIED, MAX_TRIED = 8, 256  # at once; with none kept of the most, there is taken to be none
SURVEYED = 100  # points, which tell a share to within about 10%
NEIGHBOURS = 6  # The nearest of so many points of other shapes mostly lies in the same nook.
SCATTER = 0.06  # reaches; about a hand's length, which takes a point off a lone shape

Attempt = Callable[[int], Array]  # gives the configurations that it keeps of so many tries


class SceneConfigurations:
    """`anywhere` and `goals` give (count, joints), in random order."""

    def __init__(self, arm: Arm, scene: Scene, poses: ConfigurationSampler) -> None:
        self._arm, self._scene, self._poses, self._room = arm, scene, poses, Room.of(arm)
        self._shapes, self._carried = scene.rows(), scene.carried_row()
        bounds = joint_units(arm.description, arm.reach), poses.lower, poses.upper
        self._to_point, self._along_axis = (
            BatchIk(poses.kinematics, task.of(arm, 1).residual, *bounds) for task in (Reach, Axis)
        )
        # Settled once, so that a rare kind of configuration cannot end a training halfway.
        rng = np.random.default_rng(0)
        if not _ever_keeps(partial(self._with_room, rng)):
            name = self._most_in_the_way(poses.draw(rng, MIN_TRIED))
            raise PgArmError(
                f"The scene leaves the arm no room in any of {MAX_TRIED} poses. Most often "
                f"{name!r} is in the way. Lengths are in metres."
            )
        for name, region in scene.goal_regions.items():
            if not _ever_keeps(partial(self._in_region, rng, region)):
                raise PgArmError(
                    f"The tool reaches none of {MAX_TRIED} points of the goal region {name!r}"
                    f"{' in its direction' * bool(region.direction)} with room around the arm. "
                    f"The arm's reach is {arm.reach:.2f} m, and lengths are in metres."
                )
        self._has_nooks = not scene.goal_regions and _ever_keeps(partial(self._in_nooks, rng))

    def anywhere(self, rng: np.random.Generator, count: int) -> Array:
        return self._collected(partial(self._with_room, rng), count)

    def goals(self, rng: np.random.Generator, count: int) -> Array:
        if regions := self._scene.goal_regions.values():
            attempts = [partial(self._in_region, rng, region) for region in regions]
        else:
            attempts = [partial(self._with_room, rng)]
            attempts += [partial(self._in_nooks, rng)] * self._has_nooks
        counts = rng.multinomial(count, np.full(len(attempts), 1 / len(attempts)))
        return rng.permutation(np.vstack(list(map(self._collected, attempts, counts))))

    def reachable_share(self, rng: np.random.Generator, region: GoalRegion) -> float:
        """Of the region's points. Goals come from these alone."""
        return len(self._in_region(rng, region, SURVEYED)) / SURVEYED

    def require_room(self, starts: Array) -> None:
        if (cramped := starts[self._rooms(starts).min(axis=1) < 0]).size:
            name = self._most_in_the_way(cramped[:1])
            raise PgArmError(f"The arm is too close to {name!r} at the start {cramped[0]}.")

    def _collected(self, attempt: Attempt, count: int) -> Array:
        found, tried = np.zeros((0, len(self._poses.lower))), 0
        while len(found) < count:
            expected = (count - len(found)) * (tried + 1) / (len(found) + 1)
            more = int(np.clip(expected, MIN_TRIED, MAX_TRIED))
            found, tried = np.vstack([found, attempt(more)]), tried + more
        return found[:count]

    def _with_room(self, rng: np.random.Generator, tried: int) -> Array:
        positions = self._poses.draw(rng, tried)
        return positions[self._has_room(positions)]

    def _in_region(self, rng: np.random.Generator, region: GoalRegion, tried: int) -> Array:
        return self._reaching(rng, region.draw(rng, tried), region.direction)

    def _in_nooks(self, rng: np.random.Generator, tried: int) -> Array:
        return self._reaching(rng, _between_shapes(rng, self._shapes, self._arm.reach, tried))

    def _reaching(
        self, rng: np.random.Generator, points: Array, direction: tuple[float, ...] | None = None
    ) -> Array:
        """A configuration for each of `points` that has one. The tool turns as the seed has it."""
        ik, turn = self._to_point, Rotation.identity()
        if direction:
            ik, turn = self._along_axis, Rotation.align_vectors(direction, (0, 0, 1))[0]
        points = points[np.linalg.norm(points, axis=1) < self._arm.rig.extent]
        found = np.full((len(points), len(ik.lower)), np.nan)
        for seeds in SEEDS_BY_ROUND:
            if not len(rows := np.flatnonzero(np.isnan(found[:, 0])).repeat(seeds)):
                break
            orientation = np.tile(turn.as_quat(), (len(rows), 1))
            goal = {"goal_position": points[rows], "goal_orientation": orientation}
            positions, kept = ik.solve(rng.uniform(ik.lower, ik.upper, found[rows].shape), goal)
            kept[kept] = self._poses.clearance.is_free(positions[kept])
            kept[kept] = self._has_room(positions[kept])
            found[rows[kept]] = positions[kept]
        return found[~np.isnan(found[:, 0])]

    def _has_room(self, positions: Array) -> Array:
        return np.asarray(self._rooms(positions).min(axis=1) >= SETTLING_ROOM)

    def _rooms(self, positions: Array) -> Array:
        """To each shape, and last between the arm and the carried part, (count, shapes + 1) [m]."""
        count, positions = len(positions), float32(positions)
        rooms = np.full((count, len(self._shapes) + 1), np.inf)
        carried = np.tile(self._carried, (count, 1))
        if count and len(self._shapes):
            shapes = np.tile(self._shapes, (count, 1, 1))
            rooms[:, :-1] = self._room.to_shapes(positions, shapes, carried)
        if count and self._scene.carried:
            rooms[:, -1] = self._room.to_carried(positions, carried)
        return rooms

    def _most_in_the_way(self, positions: Array) -> str:
        names = [*self._scene.row_names(), self._scene.carried_name]
        return names[int(np.median(self._rooms(positions), axis=0).argmin())]


def _ever_keeps(attempt: Attempt) -> bool:
    return any(len(attempt(MIN_TRIED)) for _ in range(MAX_TRIED // MIN_TRIED))


def _between_shapes(rng: np.random.Generator, shapes: Array, reach: float, count: int) -> Array:
    """Points between neighbouring shapes, such as a bin's walls or a shelf's boards."""
    if not len(shapes):
        return np.zeros((0, 3))
    picked = rng.integers(len(shapes), size=(count, 1 + NEIGHBOURS))
    rows = shapes[picked.ravel()]
    offsets = rng.uniform(-0.5, 0.5, (len(rows), 3)) * rows[:, SIZE]
    points = rows[:, CENTRE] + Rotation.from_quat(rows[:, QUATERNION]).apply(offsets)
    first, others = np.split(points.reshape(count, -1, 3), [1], axis=1)
    apart = np.linalg.norm(others - first, axis=2)
    nearest = np.where(picked[:, 1:] == picked[:, :1], np.inf, apart).argmin(axis=1)
    middle = (first[:, 0] + others[np.arange(count), nearest]) / 2
    return np.asarray(rng.normal(middle, SCATTER * reach))
