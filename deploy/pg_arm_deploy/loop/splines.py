"""Smooth paths through joint commands, and the few moves that the loop makes by itself."""

from collections.abc import Callable

import numpy as np

from pg_arm_deploy.base.arrays import Array

CUBIC_B_SPLINE = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
SEARCH_POINTS = 1000  # along a path, for the one nearest to the arm
RECENCY = 1e-3  # rad; of two passes by the arm that are about as near, the later one is taken


def b_spline(points: Array, phase: Array | float) -> Array:
    """The uniform cubic B-spline of four `points` (…, 4, joints), at `phase` (…) from 0 to 1.

    Its n-th derivative is a weighted mean of the points' n-th differences, up to n = 3.
    So it keeps their limits of position, velocity, acceleration and jerk.
    """
    weights = np.asarray(phase)[..., None, None] ** np.arange(4) @ CUBIC_B_SPLINE
    second = points[..., 1:2, :]  # Measured from here, equal points give exactly that point.
    return (second + weights @ (points - second))[..., 0, :]


def peak_differences(points: Array) -> Array:
    """The largest first, second and third differences of `points`, (3, joints)."""
    return np.array([np.abs(np.diff(points, n, axis=0)).max(axis=0) for n in (1, 2, 3)])


def straight_move(start: Array, end: Array, max_differences: Array) -> Array:
    """Commands along a line, from rest to rest, (ticks, joints).

    Args:
        max_differences: The limits of velocity, acceleration and jerk, in ticks, (3, joints).
    """
    return _rest_to_rest(lambda share: start + share[:, None] * (end - start), max_differences)


def retrace(commands: Array, position: Array, stuck: Array, max_differences: Array) -> Array:
    """Commands that take the `stuck` joints back the way they came, to `position`.

    The readings alone cannot tell a jam from a frozen encoder, whose joint really moves. So the
    target must not jump to them, nor leave the span of the commands that the guard has cleared.

    Args:
        commands: The latest ones, ending at rest, (ticks, joints).
    """
    commands = commands[np.append(np.diff(commands, axis=0).any(axis=1), True)]  # without waits
    backwards = np.pad(commands[::-1], ((2, 3), (0, 0)), "edge")

    def at(ticks: Array) -> Array:
        whole = ticks.astype(int)
        return b_spline(backwards[whole[:, None] + np.arange(4)], ticks - whole)

    lowest, highest = commands.min(axis=0), commands.max(axis=0)
    ticks = np.linspace(0, len(commands), SEARCH_POINTS)
    end = np.clip(position, lowest, highest)
    distance = np.linalg.norm((at(ticks) - end) * stuck, axis=1)
    ticks_back = ticks[np.argmin(distance + RECENCY * ticks / len(commands))]
    miss = end - at(np.array([ticks_back]))

    def path(share: Array) -> Array:
        back = np.clip(at(share * ticks_back) + share[:, None] * miss, lowest, highest)
        return np.where(stuck, back, commands[-1])

    return _rest_to_rest(path, max_differences)


def _rest_to_rest(path: Callable[[Array], Array], max_differences: Array) -> Array:
    """`path` from 0 to 1, slowed until it fits. Its pace is the minimum-jerk 10r³ − 15r⁴ + 6r⁵,
    or sin(πr/2), which is quicker along a path that sets off gently by itself."""
    ticks = 2
    while True:
        r = np.linspace(0, 1, ticks + 1)
        for share in (r**3 * (10 - 15 * r + 6 * r**2), np.sin(r * np.pi / 2)):
            commands = np.pad(path(share), ((2, 2), (0, 0)), "edge")
            if np.all(peak_differences(commands) <= max_differences):
                return commands[2:]  # The start once more, as braking has only just ended.
        ticks += 1 + ticks // 8
