"""Which goals fail, and in which of a scene's goal regions."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pg_arm.evaluation.episodes import EpisodeResults
from pg_arm_deploy.scene import GoalRegion, Scene
from pg_arm_envs.build.configurations import ConfigurationSampler
from pg_arm_envs.env.scene_configurations import SceneConfigurations
from pg_arm_envs.kinematics.forward import Kinematics
from pg_arm_envs.model.arm import Arm
from pg_arm_envs.sim.bullet.checker import CollisionChecker


@dataclass(frozen=True)
class RegionScore:
    """Goals lie where the arm has room, which is about the share `reachable` of the region."""

    episodes: int
    failed: int
    reachable: float

    def in_words(self) -> str:
        rest = f"; the arm has no room in about {1 - self.reachable:.0%} of this region"
        return f"{self.failed} of {self.episodes}{rest * (self.reachable < 1)}"


@dataclass(frozen=True)
class FailedGoal:
    """An episode that failed. `pg-arm play --episode` shows it.

    Attributes:
        region: The goal region that holds the goal, if any.
        position: Of the goal [m]; `orientation` is a quaternion x y z w, or None for any.
        start: The joints' positions [rad or m].
        error_mm: The largest in the last second.
    """

    episode: int
    kind: str
    region: str | None
    position: list[float]
    orientation: list[float] | None
    start: list[float]
    error_mm: float


def region_scores(results: EpisodeResults, arm: Arm, scene: Scene) -> dict[str, RegionScore]:
    """A goal in several regions counts in each."""
    failed, scores = results.kind != "success", {}
    with contextlib.closing(
        CollisionChecker(arm.rig, arm.ignored_pairs, arm.snug_pairs)
    ) as checker:
        limits = arm.limits.lower, arm.limits.upper
        poses = ConfigurationSampler(checker, Kinematics.of(arm.description), *limits)
        configurations = SceneConfigurations(arm, scene, poses)
        for name, region in scene.goal_regions.items():
            inside = region.contains(results.goal)
            reachable = configurations.reachable_share(np.random.default_rng(0), region)
            scores[name] = RegionScore(int(inside.sum()), int(failed[inside].sum()), reachable)
    return scores


def failed_goals(results: EpisodeResults, regions: Mapping[str, GoalRegion]) -> list[FailedGoal]:
    return [
        FailedGoal(
            episode=episode,
            kind=str(results.kind[episode]),
            region=next(
                (n for n, box in regions.items() if box.contains(results.goal[episode])), None
            ),
            position=results.goal[episode].tolist(),
            orientation=turn.tolist() if (turn := results.orientation[episode]).any() else None,
            start=results.start[episode].tolist(),
            error_mm=1e3 * float(results.error[episode]),
        )
        for episode in np.flatnonzero(results.kind != "success").tolist()
    ]
