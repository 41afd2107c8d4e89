"""The episodes' results, summed up."""

from dataclasses import dataclass, field, replace

import numpy as np

from pg_arm.evaluation.episodes import KINDS, EpisodeResults, episode_results
from pg_arm.evaluation.evaluator import Evaluator
from pg_arm.evaluation.failed_goals import FailedGoal, RegionScore, failed_goals, region_scores
from pg_arm.evaluation.intervals import wilson_interval
from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.loop.report import percentiles_in_words
from pg_arm_deploy.scene import Scene
from pg_arm_envs.env.closed_loop import ControllerLike
from pg_arm_envs.model.arm import Arm


@dataclass(frozen=True)
class Score:
    """Shares are of all episodes; percentiles are p50, p95 and p99.

    Attributes:
        success: The tool stayed within the tolerance, with the commands still, through the
            last second, and nothing collided or broke a limit at any time.
        success_interval: Wilson's 95% interval.
        failures: How many episodes failed in each way.
        guard_episodes: In which the guard braked at least once; `guard_ticks` is of all ticks.
        error_mm: The largest error in an episode's last second; likewise `angle_degrees`.
        settling_seconds: When the tool last came within the tolerance, in successful episodes.
        classical_seconds: The same for inverse kinematics and Ruckig, where that finds a solution.
        joint_path: As in `MotionQuality`, in successful episodes; likewise the fields after it, up
            to `jerk`.
        in_own_cell: Whether the episodes were in a scene that the user gave.
        regions: By the name of each of that scene's goal regions.
    """

    episodes: int
    tolerance_mm: float
    success: float
    success_interval: tuple[float, float]
    collided: float
    broke_limits: float
    failures: dict[str, int]
    guard_episodes: float
    guard_ticks: float
    error_mm: dict[str, float]
    angle_degrees: dict[str, float]
    settling_seconds: dict[str, float]
    classical_seconds: dict[str, float]
    joint_path: dict[str, float]
    overshoot_mm: dict[str, float]
    turn_degrees: dict[str, float]
    jerk: dict[str, float]
    failed_goals: list[FailedGoal] = field(repr=False)
    in_own_cell: bool = False
    regions: dict[str, RegionScore] = field(default_factory=dict)

    @classmethod
    def of(cls, results: EpisodeResults, tolerance: float) -> "Score":
        won, motion = results.kind == "success", results.motion
        counts = {kind: int(np.sum(results.kind == kind)) for kind in KINDS if kind != "success"}
        return cls(
            episodes=len(won),
            tolerance_mm=1e3 * tolerance,
            success=float(won.mean()),
            success_interval=wilson_interval(int(won.sum()), len(won)),
            collided=counts["collision"] / len(won),
            broke_limits=float(results.broke_limits.mean()),
            failures={kind: count for kind, count in counts.items() if count},
            guard_episodes=float(np.mean(results.vetoes > 0)),
            guard_ticks=float(results.vetoes.mean()),
            error_mm=_percentiles(1e3 * results.error),
            angle_degrees=_percentiles(np.degrees(results.angle)) if results.angle.any() else {},
            settling_seconds=_percentiles(motion.settled[won]),
            classical_seconds=_percentiles(motion.classical[won & ~np.isnan(motion.classical)]),
            joint_path=_percentiles(motion.joint_path[won]),
            overshoot_mm=_percentiles(1e3 * motion.overshoot[won]),
            turn_degrees=_percentiles(np.degrees(motion.turn[won])),
            jerk=_percentiles(motion.jerk[won]),
            failed_goals=failed_goals(results, {}),
        )

    def in_cell(self, results: EpisodeResults, arm: Arm, scene: Scene) -> "Score":
        """With what `results` say of the `scene` in which they were played."""
        regions, failed = (
            region_scores(results, arm, scene),
            failed_goals(results, scene.goal_regions),
        )
        return replace(self, in_own_cell=True, regions=regions, failed_goals=failed)

    def shortfalls(
        self, min_success: float = 0, max_collided: float = 1, max_error_mm: float = np.inf
    ) -> list[str]:
        """Each threshold that it misses, in words. A broken limit is always one."""
        error = self.error_mm["p95"]
        misses = {
            f"success is {self.success:.2%}, below {min_success:.2%}": self.success < min_success,
            f"{self.collided:.2%} collided, above {max_collided:.2%}": self.collided > max_collided,
            f"the p95 error is {error:.3f} mm, above {max_error_mm:g}": not error <= max_error_mm,
            f"{self.broke_limits:.2%} broke a limit": self.broke_limits > 0,
        }
        return [words for words, missed in misses.items() if missed]

    def motion_in_words(self) -> dict[str, str]:
        figures = {
            "settling time [s]": self.settling_seconds,
            "IK and Ruckig [s]": self.classical_seconds,
            "joint path [rad]": self.joint_path,
            "overshoot [mm]": self.overshoot_mm,
            "stray turn [°]": self.turn_degrees,
            "peak jerk [rad/s³]": self.jerk,
        }
        return {name: percentiles_in_words(each) if each else "" for name, each in figures.items()}

    def in_words(self) -> str:
        low, high = self.success_interval
        failures = ", ".join(f"{kind} {count}" for kind, count in self.failures.items())
        angles = percentiles_in_words(self.angle_degrees)
        return "\n".join([
            f"Within {self.tolerance_mm:g} mm{' and 1°' * bool(self.angle_degrees)}: "
            f"{self.success:.1%} of {self.episodes} episodes{' in your cell' * self.in_own_cell} "
            f"(95% interval {low:.1%} to {high:.1%})",
            f"  final error [mm]   {percentiles_in_words(self.error_mm)}",
            *[f"  final angle [°]    {angles}"] * bool(self.angle_degrees),
            *(f"  {name:19}{words}" for name, words in self.motion_in_words().items() if words),
            f"  failures           {failures or 'none'}",
            *(f"    {name:16} {region.in_words()}" for name, region in self.regions.items()),
            f"  the guard braked   in {self.guard_episodes:.1%} of the episodes, "
            f"at {self.guard_ticks:.1%} of the ticks",
            f"  collided {self.collided:.1%}, broke a limit {self.broke_limits:.1%}",
        ])  # fmt: skip


def evaluated(evaluator: Evaluator, controller: ControllerLike | None = None) -> EpisodeResults:
    batches = [episode_results(rollout, evaluator) for rollout in evaluator.rollouts(controller)]
    return EpisodeResults.joined(batches, evaluator.trial.episodes)


def _percentiles(values: Array) -> dict[str, float]:
    ranks = (50, 95, 99) if len(values) else ()
    return {f"p{rank}": float(np.percentile(values, rank)) for rank in ranks}
