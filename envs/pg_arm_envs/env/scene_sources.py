"""Where the scenes of the task `scene` come from: the generator, a user's own cell, or both."""

import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.scene import Scene
from pg_arm_envs.build.configurations import ConfigurationSampler
from pg_arm_envs.env.drawn_scenes import DrawnScenes
from pg_arm_envs.env.given_scene import GivenScene
from pg_arm_envs.env.sampler import SceneSource, joined, rows_of
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.tasks.protocol import EpisodeSpecs, TaskChoice, choose_task, task_name

MakeScenes = Callable[[Arm, ConfigurationSampler], SceneSource]


def loaded_scene(given: str | os.PathLike[str] | Scene, task: TaskChoice) -> Scene:
    """An error if `task` could not be told of it."""
    if not choose_task(task).among_shapes:
        raise PgArmError(
            f"The task '{task_name(task)}' takes no scene. Train with --task scene, for a policy "
            "that is given its shapes at run time."
        )
    return given if isinstance(given, Scene) else Scene.load(os.fspath(given))


def scene_source(
    scene: Scene | None, rows: int, reusing: bool = False, generated_share: float = 0.0
) -> MakeScenes:
    """For `EpisodeSampler`: the `GivenScene`, if there is a scene, and else generated ones."""

    def make(arm: Arm, poses: ConfigurationSampler) -> SceneSource:
        if scene is None:
            return DrawnScenes(arm, poses)
        given = GivenScene(arm, scene, poses, rows, reusing)
        return _Mixed(given, DrawnScenes(arm, poses), generated_share) if generated_share else given

    return make


@dataclass(frozen=True)
class _Mixed:
    given: SceneSource
    generated: SceneSource
    generated_share: float

    @property
    def rows(self) -> int:
        return max(self.given.rows, self.generated.rows)

    def draw(
        self, rng: np.random.Generator, count: int, starts: Array | None = None
    ) -> EpisodeSpecs:
        is_generated, parts = rng.random(count) < self.generated_share, []
        for source, own in ((self.given, ~is_generated), (self.generated, is_generated)):
            if own.any():
                specs = source.draw(rng, int(own.sum()), None if starts is None else starts[own])
                specs.pop("goal_orientation", None)  # The sampler then mixes points and poses.
                unused = ((0, 0), (0, self.rows - source.rows), (0, 0))
                parts.append(specs | {"shapes": np.pad(specs["shapes"], unused)})
        return rows_of(joined(*parts), np.argsort(np.argsort(is_generated, kind="stable")))
