import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pg_arm.evaluation.episodes import breaks_limits
from pg_arm_deploy.limiter import Limiter, Limits, Motion, braking_step


@given(st.floats(0, 5), st.floats(1e-3, 1))
def test_braking_from_the_longest_step_uses_exactly_the_room(room, deceleration):
    step = braking_step(np.array(room), np.array(deceleration))
    assert np.arange(step, 0, -deceleration).sum() == pytest.approx(room, abs=1e-9)


@given(st.integers(0, 2**32 - 1), st.sampled_from([20, 30, 120]))
def test_no_wish_breaks_a_limit_and_the_limits_are_reached(seed, hz):
    rng = np.random.default_rng(seed)
    lower = rng.uniform(-7, 5, 6)
    upper = lower + 10 ** rng.uniform(-2, 0.5, 6)
    limits = Limits(lower, upper, rng.uniform(0.5, 4, 6), rng.uniform(5, 15, 6), np.ones(6))
    stated = rng.choice([0, 40, 100, 5000], 6) * (seed % 2)
    limiter = Limiter.of(limits, hz, stated)
    starts = np.vstack([lower, upper, rng.uniform(lower, upper, (6, 6))])
    start, commands, wish = limiter.within_range(np.float32(starts)), [], np.ones((8, 6), "f")
    motion = Motion(start, start, 0 * start, np.zeros((8, 6 * (limiter.window - 1)), "f"))
    for _ in range(8 * hz):
        wishes = rng.choice(np.float32([np.inf, -np.inf, np.nan, 0, 1e-3, -0.02]), (8, 6))
        wish = np.where(rng.random((8, 6)) < 4 / hz, wishes, wish)
        wish[0] = 1
        motion = limiter.advanced(motion, limiter.allowed(motion, wish))
        commands.append(motion.command)
    assert not breaks_limits(starts, np.array(commands), limits, hz, limiter.jerk).any()
    assert np.all(limiter.jerk <= np.where(stated, stated, 15.1 * limits.acceleration))
    assert motion.command[0] == pytest.approx(upper, abs=1e-5)


@pytest.mark.parametrize(
    ("path", "broken"),
    [
        ([0.01, 0.02], False),
        ([0.02, 0.04], True),
        ([0.01, 0.03, 0.06, 0.1], True),
        ([-0.001], True),
        ([0.01, 0.02, 0.02, 0.03], True),
    ],
    ids=["within", "acceleration", "speed", "position", "jerk"],
)
def test_the_check_sees_each_kind_of_breach(path, broken):
    limits = Limits(*np.array([[0], [1], [0.35], [1.1], [1]]))
    assert (
        breaks_limits(np.zeros((1, 1)), np.reshape(path, (-1, 1, 1)), limits, 10, 15)[0] == broken
    )
