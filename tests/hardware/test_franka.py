"""The robot's limits, its reflexes and its real-time thread."""

import os
import re
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def rig(rig_named):
    return rig_named("franka")


def test_a_speed_beyond_the_robots_limits_is_refused_and_the_one_offered_works(rig):
    with rig.counterpart() as arm:
        with rig.run(rig.region, "--speed", "1") as run:
            _, errors = run.finish(status=1)
        assert "acceleration of 'fr3_joint" in errors
        assert np.ptp(arm.series("position"), axis=0).max() < 1e-4
        (speed,) = re.findall(r"at most (\d\.\d+)", errors)
        with rig.run(rig.region[:1], "--speed", speed) as run:
            assert run.report()["status"] == "reached"
        assert not arm.state_after(0)["errors"]


def test_a_robot_that_may_not_move_says_why_and_only_the_user_clears_a_reflex(rig):
    for mode, args, status, message in [
        ("kUserStopped", [], 1, "UserStopped"),
        ("kReflex", [], 1, "recover=true"),
        ("kReflex", ["recover=true"], 0, "readings at rest"),
    ]:
        with rig.counterpart() as arm:
            arm.tell("set_mode", mode)
            with rig.command("check", args=args) as check:
                assert message in check.finish(status)[0]


def test_the_policy_cannot_hold_up_the_real_time_thread(rig):
    with rig.counterpart() as arm, rig.run(rig.region) as run:
        arm.wait_for_motion(run)
        threads = [int(path.name) for path in Path(f"/proc/{run.pid}/task").iterdir()]
        urgent = [thread for thread in threads if os.sched_getscheduler(thread) == os.SCHED_FIFO]
    # franky's thread, and the idle one that started it; none without the right to that priority.
    assert len(urgent) <= 2 < len(threads) and run.pid not in urgent
