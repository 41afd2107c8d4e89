"""Tracking: keep the tool point on a goal that moves."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pg_arm_deploy.base.arrays import Array, Tensor, as_float, float32, namespace
from pg_arm_envs.env.sampler import EpisodeSampler
from pg_arm_envs.kinematics.dls import least_squares_step
from pg_arm_envs.kinematics.vectors import length
from pg_arm_envs.tasks.protocol import Aim, ArmState, EpisodeSpecs, Goal
from pg_arm_envs.tasks.reach import Reach

# A goal that goes faster, or changes its speed faster, is taken to have jumped; in reaches.
MAX_SPEED, MAX_ACCELERATION = 1.5, 3.0
SMOOTHING = 0.5  # of the acceleration's estimate, a tick
USUAL_LAG, MAX_LAG = 0.0375, 0.25  # s
LAG_MEMORY = 0.5  # s
LEAD_DAMPING = 0.02
LEAD_RANGE = 0.1  # reaches from the goal, beyond which the lead fades
SWING, RATES, TOP_SPEED = 0.45, (0.5, 2.0), 0.37  # of drawn paths: rad, rad/s, reaches a second
MIN_DEXTERITY = 0.1
CHECKED_TIMES = np.linspace(0, 6, 13)
ROOM = 0.008  # m
ATTEMPTS = 50


@dataclass(frozen=True)
class Track(Reach):
    """The law aims ahead by the arm's lag, which it measures, and moves along with the goal.

    What is left for the network is to reach a goal that seems to stand still.
    """

    tolerance: ClassVar[float] = 2e-3
    moving: ClassVar[bool] = True
    effort: ClassVar[float] = 5 / 3

    @property
    def memory_size(self) -> int:
        return 12

    def aim(self, now: ArmState, goal: Goal, memory: Tensor) -> Aim:
        xp, point, hz = namespace(memory), goal["goal_position"], self.control_hz
        last_point, last_move, last_bend = memory[:, :3], memory[:, 3:6], memory[:, 6:9]
        begun, trailed, stepped = memory[:, 9:10], memory[:, 10:11], memory[:, 11:]

        # How far the goal moves in a tick, and by how much that changes.
        move = point - last_point
        move = move * begun * as_float(length(move) < MAX_SPEED * self.reach / hz)
        bend = move - last_move
        smooth = as_float(length(bend) < MAX_ACCELERATION * self.reach / hz**2)
        bend = smooth * (last_bend + SMOOTHING * (bend - last_bend))

        # The lag in ticks, by least squares on how far the readings trail the steps.
        kept = 1 - 1 / (LAG_MEMORY * hz)
        trailed = kept * trailed - xp.sum(now.behind * now.step, axis=1, keepdims=True)
        stepped = kept * stepped + xp.sum(now.step * now.step, axis=1, keepdims=True)
        lag = xp.clip((trailed + 1e-6 * USUAL_LAG * hz) / (stepped + 1e-6), 0.0, MAX_LAG * hz)

        # A servo's own lag calls for no term in the acceleration; a pure delay does.
        bent = 0.5 * (lag * (lag + 1) - (USUAL_LAG * hz) ** 2)
        ahead = point + smooth * lag * move + bent * bend
        aim = super().aim(now, {"goal_position": ahead}, memory)
        coming = (smooth * move + (lag + 1) * bend)[:, :, None] * (1 / self.reach)
        blocks = [(now.posture.jacobian * (self.units / self.reach), coming)]
        lead = least_squares_step(self.kinematics.vectors, blocks, LEAD_DAMPING**2 * self.identity)
        near = aim.error * (1 / (LEAD_RANGE * self.reach))
        memory = xp.concat([point, move, bend, xp.ones_like(begun), trailed, stepped], axis=1)
        return aim._replace(lead=lead * self.units / (1 + near * near), memory=memory)

    def draw(
        self, sampler: EpisodeSampler, rng: np.random.Generator, starts: Array
    ) -> EpisodeSpecs:
        """Each joint swings about a free pose, so the goal can be followed at every moment.

        A path is drawn again if it comes near a limit, a collision or a singularity.
        """
        paths, left = np.zeros((len(starts), 4, starts.shape[1])), np.arange(len(starts))
        for _ in range(ATTEMPTS):
            centre = sampler.goal_poses(rng, len(left))
            room = np.minimum(centre - sampler.poses.lower, sampler.poses.upper - centre)
            swing = np.minimum(rng.uniform(0, SWING, centre.shape) * self.units, room / 2)
            rate = rng.uniform(*RATES, centre.shape)
            slopes = np.linalg.norm(self.kinematics.forward(centre).jacobian, axis=1)
            speed = np.linalg.norm(slopes * swing * rate, axis=1) / (TOP_SPEED * self.reach)
            strain = np.max(2 * swing * rate / sampler.arm.limits.velocity, axis=1)
            swing /= np.maximum(np.maximum(speed, strain), 1)[:, None]
            phase = rng.uniform(0, 2 * np.pi, centre.shape)
            paths[left] = np.stack([centre, swing, rate, phase], axis=1)
            if not len(left := left[~self._is_followable(sampler, paths[left])]):
                break
        return {"path": paths}

    def goal_at(self, cases: EpisodeSpecs, seconds: Array) -> Goal:
        return {"goal_position": self.kinematics.tool_position(_along(cases["path"], seconds))}

    def _is_followable(self, sampler: EpisodeSampler, paths: Array) -> Array:
        poses = np.stack([_along(paths, time[None]) for time in CHECKED_TIMES], axis=1)
        jacobians = self.kinematics.forward(np.concatenate(poses)).jacobian * self.units
        weakest = np.linalg.svd(jacobians / self.reach, compute_uv=False)[:, -1]
        good = weakest.reshape(len(paths), -1).min(axis=1) > MIN_DEXTERITY
        good[good] = [
            sampler.poses.clearance.is_free(path[::2], ROOM).all() for path in poses[good]
        ]
        return np.asarray(good)


def _along(paths: Array, seconds: Array) -> Array:
    centre, swing, rate, phase = paths.swapaxes(0, 1)
    return float32(centre + swing * np.sin(rate * seconds[:, None] + phase))
