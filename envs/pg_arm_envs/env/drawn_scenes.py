"""Scenes for any arm, built round a start and a goal that are drawn first, so both are free."""

import numpy as np

from pg_arm_deploy.base.arrays import Array, float32
from pg_arm_deploy.shape_rows import CENTRE, KIND, QUATERNION, SIZE, WIDTH, Kind
from pg_arm_envs.build.configurations import ConfigurationSampler
from pg_arm_envs.collision.room import SETTLING_ROOM, Room
from pg_arm_envs.env.nooks import Drawn, draw_dividers, draw_nooks, draw_strays, unit
from pg_arm_envs.env.pairing import Pairing
from pg_arm_envs.kinematics.pointing import pointing_axis
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import EpisodeSpecs

MOST_SHAPES = 14
# The shares of the episodes that have nothing, a nook round an end, a plate or loose shapes between
# the ends, and a part in the gripper.
OPEN, GOAL_NOOK, START_NOOK, DIVIDED, STRAYS, CARRYING = 0.05, 0.8, 0.35, 0.55, 0.2, 0.35
WORKING, TUCKED = 0.88, 0.35  # ends where the tool points out or down; starts close to the base
TRIED = 24  # configurations, of which the fittest is taken
# A goal is the nearest of so many: in the joints, or for this share, as seen from above.
ALTERNATIVES, NEIGHBOURS, NEIGHBOURING = 3, 8, 0.5
APART_COST = 10.0  # rad for a reach, as seen from above
SHIFTED = 0.12  # reaches; a shape that is no further in the arm's way is moved, and not left out
SLACK = 0.07  # reaches of room that it then leaves, at most
PART_WIDTH, PART_LENGTH = (0.02, 0.08), (0.04, 0.2)  # reaches


class DrawnScenes:
    """`rows` is the least number that its scenes need."""

    rows = MOST_SHAPES

    def __init__(self, arm: Arm, poses: ConfigurationSampler) -> None:
        self._arm, self._poses, self._pointing = arm, poses, pointing_axis(arm.description)
        self._pairing = Pairing(arm, poses)
        self._room, self._rounded_room = Room.of(arm), Room.of(arm, rounded=True)

    def draw(
        self, rng: np.random.Generator, count: int, starts: Array | None = None
    ) -> EpisodeSpecs:
        """`start`, `solution`, `shapes` and `carried`."""
        arm, reach = self._arm, self._arm.reach
        if starts is None:
            starts = self._configurations(rng, count, TUCKED)
        goals = self._goals(rng, starts)
        carried = self._parts(rng, count)
        rooms = [self._room.to_carried(end, carried) for end in (starts, goals)]
        carried *= (np.minimum(*rooms) > SETTLING_ROOM)[:, None]

        (origin, leaving), (tool, arriving) = self._tools(starts), self._tools(goals)
        shares, scatter = rng.uniform(0.2, 0.8, (count, 3, 1)), rng.normal(0, 0.1, (count, 3, 3))
        groups = (
            (draw_dividers(rng, origin, tool, arm.rig.up), DIVIDED),
            (draw_nooks(rng, tool, arriving, arm.rig.up), GOAL_NOOK),
            (draw_nooks(rng, origin, leaving, arm.rig.up), START_NOOK),
            (
                draw_strays(rng, origin[:, None] + shares * (tool - origin)[:, None] + scatter),
                STRAYS,
            ),
        )
        for drawn, share in groups:
            drawn.rows[..., KIND] *= rng.random((count, 1)) < share
        rows, outward = (np.hstack(each) for each in zip(*(d for d, _ in groups), strict=True))
        rows[..., KIND] *= rng.random((count, 1)) > OPEN
        rows[..., CENTRE] *= reach
        rows[..., SIZE] *= reach
        shapes = self._cleared(
            rng, _used_first(rng, Drawn(rows, outward)), (starts, goals), carried
        )
        return {"start": starts, "solution": goals, "shapes": shapes, "carried": carried}

    def _cleared(
        self, rng: np.random.Generator, drawn: Drawn, ends: tuple[Array, Array], carried: Array
    ) -> Array:
        """With each shape that is in the way of either end moved out of it, or else left out."""
        rows, reach = drawn.rows, self._arm.reach

        def lacking(room: Room) -> Array:
            rooms = [room.to_shapes(end, rows, carried) for end in ends]
            return np.asarray(SETTLING_ROOM - np.minimum(*rooms))

        lack = lacking(self._rounded_room)
        shift = (lack + SLACK * reach * rng.random(lack.shape)) * (lack > 0)
        rows[..., CENTRE] += drawn.outward * (shift * (lack < SHIFTED * reach))[..., None]
        lack = np.maximum(lacking(self._room), lacking(self._rounded_room))
        return float32(rows * ((lack <= 0) & (rows[..., KIND] > 0))[..., None])

    def _goals(self, rng: np.random.Generator, starts: Array) -> Array:
        """Most are the nearest of a few, as inverse kinematics would choose a near solution."""
        if self._arm.goal_poses is not None:
            return np.asarray(rng.choice(self._arm.goal_poses, len(starts)))
        pool = self._configurations(rng, len(starts), 0)
        tried, up = rng.integers(len(pool), size=(len(pool), NEIGHBOURS)), self._arm.rig.up
        offsets = self._tools(pool)[0][tried] - self._tools(starts)[0][:, None]
        from_above = APART_COST * np.linalg.norm(np.cross(offsets, up), axis=2)
        beyond = np.where(np.arange(NEIGHBOURS) < ALTERNATIVES, 0, np.inf)
        penalty = np.where(rng.random((len(pool), 1)) < NEIGHBOURING, from_above, beyond)
        return self._pairing.cheapest(starts, pool[tried], penalty)

    def _configurations(self, rng: np.random.Generator, count: int, tucked: float) -> Array:
        """Free ones. Most are the fittest of some for work: well out, pointing out or down."""
        poses, up, found = self._poses, self._arm.rig.up, np.zeros((count, len(self._arm.home)))
        left = np.arange(count)
        for _ in range(4):
            tried = rng.uniform(poses.lower, poses.upper, (len(left), TRIED, len(poses.lower)))
            tool, pointing = (
                each.reshape(len(left), TRIED, 3) for each in self._tools(np.concatenate(tried))
            )
            level = tool - (tool @ up)[..., None] * up
            is_tucked = rng.random((len(left), 1)) < tucked
            out = np.where(is_tucked, 0.35, rng.uniform(0.45, 1.05, is_tucked.shape))
            height = np.where(is_tucked, 0.5, rng.uniform(-0.3, 0.8, is_tucked.shape))
            is_down = rng.random(is_tucked.shape) < np.where(is_tucked, 0.7, 0.35)
            along = np.where(is_down, -pointing @ up, np.sum(pointing * unit(level), axis=2))
            off = np.hypot(np.linalg.norm(level, axis=2) - out, 0.7 * (tool @ up - height))
            fitness = (along - 2 * off) * (rng.random(is_tucked.shape) < WORKING)
            found[left] = tried[np.arange(len(left)), fitness.argmax(axis=1)]
            if not len(left := left[~poses.clearance.is_free(found[left])]):
                return found
        found[left] = poses.draw(rng, len(left))
        return found

    def _tools(self, positions: Array) -> tuple[Array, Array]:
        """Where the tool is [reaches], and how it points."""
        state = self._poses.kinematics.forward(float32(positions))
        pointing = state.tool_rotation @ self._pointing
        return state.tool_position[:, :, 0] / self._arm.reach, pointing[:, :, 0]

    def _parts(self, rng: np.random.Generator, count: int) -> Array:
        """Bars, cans and balls, along or across the tool, a little ahead of it."""
        rows, reach = np.zeros((count, WIDTH)), self._arm.reach
        kind = rng.choice([Kind.BOX, Kind.CYLINDER, Kind.SPHERE], count, p=[0.6, 0.3, 0.1])
        width = rng.uniform(*PART_WIDTH, count)
        size = np.column_stack([width, width, rng.uniform(*PART_LENGTH, count)])
        rows[:, SIZE] = reach * np.where(kind[:, None] == Kind.SPHERE, width[:, None], size)
        rows[:, CENTRE] = np.outer(rng.uniform(0, 0.5, count) * rows[:, -1], self._pointing)
        rows[:, QUATERNION] = unit(np.eye(4)[rng.choice([0, 1, 3, 3], count)] + np.eye(4)[3])
        rows[:, KIND] = kind
        return np.asarray(rows * (rng.random((count, 1)) < CARRYING))


def _used_first(rng: np.random.Generator, drawn: Drawn) -> Drawn:
    """MOST_SHAPES of the rows; where more are used, the later ones are the likelier left out."""
    used = drawn.rows[..., KIND] > 0
    rank = np.linspace(0, 1, used.shape[1]) + 0.5 * rng.random(used.shape) - 2 * used
    order = np.argsort(rank, axis=1)[:, :MOST_SHAPES, None]
    return Drawn(*(np.take_along_axis(each, order, axis=1) for each in drawn))
