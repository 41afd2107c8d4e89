"""Fitting one joint's servo to the targets that it was sent and the readings that it gave."""

from typing import NamedTuple

import numpy as np

from pg_arm_deploy.base.arrays import Array

MODEL_HZ = 240  # A gain is the share of its error that a servo removes in one such step.
MAX_DELAY, MIN_GAIN = 0.5, 0.01  # s; as far as training's settings go
POINTS, ROUNDS = 7, 14  # along each axis of a grid, which closes in on its best point
SHRINKING = 0.65  # of its size each round; gently, so that it can follow a slanting valley
SMALL_MISFIT = 0.01  # of the move; about a coarse encoder's step
OFF_GRID = 0.05  # of an encoder's step
ROUNDING = 1e-6  # rad; readings may have been through float32


class ServoFit(NamedTuple):
    """`delay` [s], `gain`, and `dead_band` and the typical `misfit` [rad or m]."""

    delay: float
    gain: float
    dead_band: float
    misfit: float


def fit_servo(due_times: Array, targets: Array, read_times: Array, readings: Array) -> ServoFit:
    """The best fit of q ← q + gain (play(x(t − delay), dead band) − q), read as a q + b.

    The target x runs linearly through `targets` at `due_times`. A joint's play lets it stay put
    within the dead band of x. The free a and b take up sag, and its change along the move.
    """
    times = np.arange(due_times[0], due_times[-1], 1 / MODEL_HZ)
    path = np.interp(times, due_times, targets)
    # The servo's own lag and the whole lag are far less entangled than its gain and its delay.
    highest = np.array([np.ptp(targets) / 2, np.sqrt(1 / MIN_GAIN - 1), 2 * MAX_DELAY])
    best, half_size = highest / 2, highest / 2
    for _ in range(ROUNDS):
        ends = np.clip([best - half_size, best + half_size], 0, highest)
        bands, roots, lags = np.linspace(ends[0], ends[1], POINTS).T
        bands, roots = (each.ravel() for each in np.meshgrid(bands, roots))
        gains = 1 / (1 + roots**2)
        delays = np.clip(lags - roots[:, None] ** 2 / MODEL_HZ, 0, MAX_DELAY)
        responses = _responses(path, bands, gains)
        expected = [
            np.interp(read_times - delay[:, None], times, response)
            for delay, response in zip(delays, responses, strict=True)
        ]
        misfits = _misfits(np.array(expected), readings)
        row, column = np.unravel_index(misfits.argmin(), misfits.shape)
        delay = delays[row, column]
        best = np.array([bands[row], roots[row], delay + roots[row] ** 2 / MODEL_HZ])
        half_size = SHRINKING * half_size
    return ServoFit(*map(float, (delay, gains[row], bands[row], misfits.min())))


def encoder_step(readings: Array) -> float:
    """The step of the grid on which all `readings` lie; 0 if none shows."""
    gaps = np.diff(np.unique(readings))
    if not len(gaps := gaps[gaps > ROUNDING]):
        return 0.0
    # Even the least gap may span several steps.
    for step in gaps.min() / np.arange(1, 9):
        counts = np.round(gaps / step)
        step = gaps.sum() / counts.sum()
        if step > ROUNDING / OFF_GRID and np.abs(gaps / step - counts).max() < OFF_GRID:
            return float(step)
    return 0.0


def _responses(path: Array, bands: Array, gains: Array) -> Array:
    """Of a servo for each of `bands` and `gains`, (servos, steps)."""
    loose = position = np.full(len(bands), path[0])
    positions = []
    for low, high in zip(path[:, None] - bands, path[:, None] + bands, strict=True):
        loose = np.minimum(np.maximum(loose, low), high)
        positions.append(position := position + gains * (loose - position))
    return np.transpose(positions)


def _misfits(expected: Array, readings: Array) -> Array:
    """The typical distance of `readings` from a·`expected` + b, along the last axis. Small ones
    count as squares and large ones as they are, or a few dropped readings would decide the fit."""
    expected, readings = expected - expected.mean(-1, keepdims=True), readings - readings.mean()
    scale = np.maximum(expected @ readings, 0) / ((expected**2).sum(-1) + 1e-18)
    small = SMALL_MISFIT * np.ptp(readings)
    softened = np.hypot(scale[..., None] * expected - readings, small).mean(-1)
    return np.asarray(np.sqrt(np.maximum(softened**2 - small**2, 0)))
