"""Choosing the few distances that best tell an arm's colliding poses from its free ones."""

import numpy as np

from pg_arm_deploy.arrays import Array, float32
from pg_arm_envs.control.proximity import Probes, gaps
from pg_arm_envs.control.vectors import length
from pg_arm_envs.survey.poses import Poses

TRIED_POSES = 6000
MAX_CANDIDATES = 800
MAX_PROBES = 32
BOX_INSET = 0.1  # of the reach; a point just inside an obstacle must still have a way out
FADE = 0.25  # of a probe's spread over the free poses
MAX_EXPONENT = 40


def fit_probes(poses: Poses, rng: np.random.Generator, reach: float) -> Probes:
    """Every contact found is a candidate. It fires nearer than it ever is in a free pose."""
    positions = rng.uniform(poses.lower, poses.upper, (TRIED_POSES, len(poses.lower)))
    frames = poses.kinematics.posture(float32(positions)).frames
    free = np.ones(TRIED_POSES, bool)
    candidates: list[tuple[Array, Array, Array]] = []
    for index, position in enumerate(positions):
        contact = next(poses.clearance.contacts(position, margin=0), None)
        free[index] = contact is None
        if contact and len(candidates) < MAX_CANDIDATES:
            candidates.append(_candidate(poses, frames[index], contact.pair, contact.point, reach))
    if not candidates or free.sum() < 2:
        return _never_near(frames.shape[2])

    picks, lower, upper = (
        float32(np.transpose(column)) for column in zip(*candidates, strict=True)
    )
    chunks = np.array_split(frames, 30)
    distance = np.vstack([length(gaps(chunk, picks, lower, upper))[:, 0] for chunk in chunks])
    touching = distance[free].min(axis=0)
    chosen = _greedy_cover(distance[~free] < touching - 1e-5)
    if not chosen:
        return _never_near(frames.shape[2])
    fade = np.maximum(FADE * distance[free].std(axis=0), touching / MAX_EXPONENT)
    columns = (picks, lower, upper, touching, fade)
    return Probes(*(column[..., chosen].astype(float) for column in columns))


def _candidate(
    poses: Poses, frames: Array, pair: tuple[int, int], point: Array, reach: float
) -> tuple[Array, Array, Array]:
    """The pick and the box for a contact at `point`, in the root frame."""
    rig = poses.clearance.scene.rig
    picks, lower, upper = np.zeros((frames.shape[1] // 4, 4)), np.zeros(3), np.zeros(3)
    moving = [part for part in pair if 0 < part < len(rig.description.segments)]
    for part, sign in zip(moving, (1, -1), strict=False):
        frame = frames[:, 4 * part - 4 : 4 * part]
        picks[part - 1] = sign * np.append((point - frame[:, 3]) @ frame[:, :3], 1)
    if pair[0] == 0:
        lower = upper = point
    elif len(moving) == 1:
        box = rig.obstacles[pair[1] - len(rig.description.segments)]
        inset = np.minimum(BOX_INSET * reach, (box.upper - box.lower) / 2)
        lower, upper = box.lower + inset, box.upper - inset
    return picks.ravel(), lower, upper


def _greedy_cover(fires: Array) -> list[int]:
    """Columns of `fires` (poses, candidates) that between them fire in the most rows."""
    chosen: list[int] = []
    while len(chosen) < MAX_PROBES and fires.any():
        chosen.append(int(fires.sum(axis=0).argmax()))
        fires = fires[~fires[:, chosen[-1]]]
    return chosen


def _never_near(width: int) -> Probes:
    return Probes(
        np.zeros((width, 1)), np.ones((3, 1)), np.ones((3, 1)), np.zeros(1), np.full(1, 0.05)
    )
