"""Showing ticks in a window at their true speed."""

import time
from collections.abc import Iterable
from itertools import islice

from pg_arm.watching.tour import Tour
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_envs.view.render_state import RenderState
from pg_arm_envs.view.window import Window

MAX_SKIP = 0.5  # s of motion between two frames; a computer that lags more shows slow motion


def show_live(window: Window, source: Iterable[RenderState], hz: int, seconds: float) -> None:
    """The user can steer a `Tour`. A recording's last state stays on show."""
    states, tour = iter(source), source if isinstance(source, Tour) else None
    if (state := next(states, None)) is None:
        raise PgArmError("There is no tick to show.")
    if tour:
        window.add_sliders(state.goal)
    window.show(state)
    due = time.monotonic()  # when `state` should have appeared
    end = due + seconds
    while window.is_open and (now := time.monotonic()) < end:
        if tour and (goal := window.moved_goal()):
            tour.steer(goal)
        if tour and "shapes" in state.goal and (drag := window.dragged(state.goal["shapes"])):
            tour.drag(drag)
        # A slow window skips frames, so that the arm keeps its true speed.
        due = max(due, now - MAX_SKIP)
        ticks = max(1, int((now - due) * hz))
        if passed := list(islice(states, ticks)):
            window.show(*passed)
            state = passed[-1]
        due += ticks / hz
        time.sleep(max(0.0, due + 1 / hz - time.monotonic()))
