"""Starts and goals in a user's own cell."""

import functools
from collections.abc import Callable

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.input_checks import checked_shapes
from pg_arm_deploy.scene import Scene
from pg_arm_deploy.shape_rows import WIDTH
from pg_arm_envs.build.configurations import ConfigurationSampler
from pg_arm_envs.env.pairing import Pairing
from pg_arm_envs.env.scene_configurations import SceneConfigurations
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.pose import Pose
from pg_arm_envs.tasks.protocol import EpisodeSpecs

OPEN_SHARE = 0.4  # of the starts; most moves in a cell lead from one place of work to another
# Training reuses this many starts and goals, which pair up in millions of ways. Each block is found
# when it is first needed.
BLOCKS, BLOCK_SIZE = 8, 256
POOL_STREAM = 2  # of random numbers; evaluation draws from another, so it never meets these goals

Find = Callable[[np.random.Generator, int], Array]


class GivenScene:
    """Goals lie in the scene's goal regions, as many in each. With no region, they lie anywhere,
    and half of them close among the shapes. The guard has the room that it wants at both ends.

    Args:
        rows: How many shapes the file takes. The attribute says how many this scene needs.
        reusing: Draw from a fixed pool, as finding a free configuration in a shelf is slow. The
            pool depends on the arm and the scene alone, so a checkpoint need not hold it.
            Each goal is then the handier of two, as training is told its joint angles.
    """

    def __init__(
        self, arm: Arm, scene: Scene, poses: ConfigurationSampler, rows: int, reusing: bool = False
    ) -> None:
        checked_shapes("shapes", scene.rows(), (rows, WIDTH))
        self.rows = max(len(scene.rows()), 1)
        self._shapes = checked_shapes("shapes", scene.rows(), (self.rows, WIDTH))
        self._scene, self._pose = scene, Pose.of(arm, 1)
        self._pairing = Pairing(arm, poses) if reusing else None
        self._found = found = SceneConfigurations(arm, scene, poses)
        self._goals: Find = _pooled(found.goals) if reusing else found.goals
        self._anywhere: Find = _pooled(found.anywhere) if reusing else found.anywhere

    def draw(
        self, rng: np.random.Generator, count: int, starts: Array | None = None
    ) -> EpisodeSpecs:
        """`start`, `solution`, `shapes` and `carried`; with regions, `goal_orientation` too."""
        if starts is None:
            in_the_open = int(rng.binomial(count, OPEN_SHARE))
            parts = [self._anywhere(rng, in_the_open), self._goals(rng, count - in_the_open)]
            starts = rng.permutation(np.vstack(parts))
        else:
            self._found.require_room(starts)
        solutions = self._goals(rng, count)
        if self._pairing:
            others = self._goals(rng, count)
            solutions = self._pairing.cheapest(starts, np.stack([solutions, others], axis=1))
        return self._orientations(solutions) | {
            "start": starts,
            "solution": solutions,
            "shapes": self._shapes.repeat(count, axis=0),
            "carried": np.tile(self._scene.carried_row(), (count, 1)),
        }

    def _orientations(self, solutions: Array) -> EpisodeSpecs:
        """A region with a direction asks for a full pose, and one with none for a point."""
        if not (regions := self._scene.goal_regions.values()):
            return {}
        goal = self._pose.goal_of(self._pose.kinematics.forward(solutions))
        is_directed = np.zeros(len(solutions), bool)
        for region in (region for region in regions if region.direction):
            is_directed |= region.contains(goal["goal_position"])
        return {"goal_orientation": goal["goal_orientation"] * is_directed[:, None]}


def _pooled(find: Find) -> Find:
    @functools.cache
    def block(number: int) -> Array:
        return find(np.random.default_rng([0, POOL_STREAM, number]), BLOCK_SIZE)

    return lambda rng, count: rng.choice(block(int(rng.integers(BLOCKS))), count)
