"""Tracking: keep the tool point on a goal that moves."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pg_arm_deploy.base.arrays import Array, Tensor, as_float, float32, namespace, split
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_envs.kinematics.dls import pseudoinverse
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.tasks.protocol import ArmState, EpisodeSpecs, Goal, Sampler, TaskOutput
from pg_arm_envs.tasks.reach import Reach

# A goal that goes faster, or changes its speed faster, is taken to have jumped; in reaches.
MAX_SPEED, MAX_ACCELERATION = 1.5, 3.0
SMOOTHING = 0.5  # of the acceleration's estimate, a tick
USUAL_LAG, MAX_LAG = 0.09, 0.3  # s, of the stock servo behind the limiter's smoothing
LAG_VARIANCE = 0.0028  # s², of those two; a pure delay adds none
MEMORY_WIDTHS = (3, 3, 3, 1, 1, 1)
LAG_MEMORY = 0.5  # s
FEEDFORWARD_DAMPING = 0.02
FEEDFORWARD_RANGE = 0.1  # reaches from the goal, beyond which the feed-forward fades
SWING, RATES, TOP_SPEED = 0.45, (0.5, 2.0), 0.37  # of drawn paths: rad, rad/s, reaches a second
MIN_DEXTERITY = 0.1
CHECKED_TIMES = np.linspace(0, 6, 13)
ROOM = 0.008  # m
ATTEMPTS = 100


@dataclass(frozen=True)
class Track(Reach):
    """The law aims ahead by the arm's lag, which it measures, and moves along with the goal.

    What is left for the network is to reach a goal that seems to stand still.
    """

    tolerance: ClassVar[float] = 2e-3
    moving: ClassVar[bool] = True

    @property
    def memory_size(self) -> int:
        return sum(MEMORY_WIDTHS)

    def aim(self, now: ArmState, goal: Goal, memory: Tensor) -> TaskOutput:
        """The point aimed at is g + τ ġ + ½ (τ² − σ²) g̈, for a lag of mean τ and variance σ²."""
        xp, point, hz = namespace(memory), goal["goal_position"], self.control_hz
        last_point, last_velocity, last_acceleration, begun, trailed, stepped = split(
            memory, MEMORY_WIDTHS, 1
        )

        # Both are counted in ticks.
        velocity = point - last_point
        velocity = velocity * begun * as_float(length(velocity) < MAX_SPEED * self.reach / hz)
        change = velocity - last_velocity
        smooth = as_float(length(change) < MAX_ACCELERATION * self.reach / hz**2)
        acceleration = smooth * (last_acceleration + SMOOTHING * (change - last_acceleration))

        # The lag in ticks, by least squares on how far the readings trail the steps.
        kept = 1 - 1 / (LAG_MEMORY * hz)
        trailed = kept * trailed - xp.sum(now.behind * now.step, axis=1, keepdims=True)
        stepped = kept * stepped + xp.sum(now.step * now.step, axis=1, keepdims=True)
        lag = xp.clip((trailed + 1e-6 * USUAL_LAG * hz) / (stepped + 1e-6), 0.0, MAX_LAG * hz)

        curving = 0.5 * (lag * (lag + 1) - LAG_VARIANCE * hz**2)
        ahead = point + smooth * lag * velocity + curving * acceleration
        aim = super().aim(now, goal | {"goal_position": ahead}, memory)
        coming = (smooth * velocity + (lag + 1) * acceleration)[:, :, None] * (1 / self.reach)
        damping = FEEDFORWARD_DAMPING**2 * self.identity
        inverse = pseudoinverse(self.kinematics.vectors, aim.jacobian, damping)
        step = (inverse[:, :, :3] @ coming)[:, :, 0]
        far = aim.error * (1 / FEEDFORWARD_RANGE)
        known = [point, velocity, acceleration, xp.ones_like(begun), trailed, stepped]
        return aim._replace(
            feedforward=step * self.units / (1 + far * far), memory=xp.concat(known, axis=1)
        )

    def draw(self, sampler: Sampler, rng: np.random.Generator, starts: Array) -> EpisodeSpecs:
        """Each joint swings about a free configuration, so the goal can be followed all the time.

        A path that comes near a limit, a collision or a singularity is drawn again, ever smaller.
        """
        paths, left = np.zeros((len(starts), 4, starts.shape[1])), np.arange(len(starts))
        for size in np.minimum(np.geomspace(2, 0.1, ATTEMPTS), 1):
            centre = sampler.goal_poses(rng, len(left))
            room = np.minimum(centre - sampler.poses.lower, sampler.poses.upper - centre)
            swing = size * np.minimum(rng.uniform(0, SWING, centre.shape) * self.units, room / 2)
            rate = rng.uniform(*RATES, centre.shape)
            slopes = np.linalg.norm(self.kinematics.forward(centre).jacobian, axis=1)
            speed = np.linalg.norm(slopes * swing * rate, axis=1) / (TOP_SPEED * self.reach)
            strain = np.max(2 * swing * rate / sampler.arm.limits.velocity, axis=1)
            swing /= np.maximum(np.maximum(speed, strain), 1)[:, None]
            phase = rng.uniform(0, 2 * np.pi, centre.shape)
            paths[left] = np.stack([centre, swing, rate, phase], axis=1)
            if not len(left := left[~self._is_followable(sampler, paths[left], size)]):
                return {"path": paths, "solution": _along(paths, np.zeros(1))}
        raise PgArmError(
            "No path was found that this arm can follow clear of collisions and singularities. "
            "Check the cell's boxes, limits and goal region."
        )

    def goal_at(self, specs: EpisodeSpecs, seconds: Array) -> Goal:
        return {"goal_position": self.kinematics.tool_position(_along(specs["path"], seconds))}

    def _is_followable(self, sampler: Sampler, paths: Array, size: float) -> Array:
        poses = np.stack([_along(paths, time[None]) for time in CHECKED_TIMES], axis=1)
        jacobians = self.kinematics.forward(np.concatenate(poses)).jacobian * self.units
        weakest = np.linalg.svd(jacobians / self.reach, compute_uv=False)[:, -1]
        good = weakest.reshape(len(paths), -1).min(axis=1) > size * MIN_DEXTERITY
        good[good] = [
            sampler.poses.clearance.is_free(path[::2], ROOM).all() for path in poses[good]
        ]
        return np.asarray(good)


def _along(paths: Array, seconds: Array) -> Array:
    centre, swing, rate, phase = paths.swapaxes(0, 1)
    return float32(centre + swing * np.sin(rate * seconds[:, None] + phase))
