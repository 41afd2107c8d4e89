"""Running a loop to its end."""

import threading
from collections.abc import Callable, Iterable

from numpy.typing import ArrayLike

from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.termination import Terminated
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.protocol import Driver
from pg_arm_deploy.loop.goal_queue import Status
from pg_arm_deploy.loop.loop import Loop
from pg_arm_deploy.loop.options import LoopOptions
from pg_arm_deploy.loop.report import RunReport
from pg_arm_deploy.loop.waypoint import GoalSource
from pg_arm_deploy.scene import Scene


def run_loop(
    controller: Controller,
    driver: Driver,
    *goals: GoalSource,
    stream: Iterable[GoalSource] | None = None,
    obstacles: ArrayLike | None = None,
    scene: Scene | None = None,
    seconds: float | None = None,
    options: LoopOptions | None = None,
    beside: Callable[[Loop], None] | None = None,
) -> RunReport:
    """Run a `Loop` to its end, which Ctrl-C and other signals bring early.

    Args:
        stream: Goals that each replace the last as they come. The run waits for its end.
            With neither `goals` nor this, the driver's own `goals()` are taken.
        seconds: How long to run; by default, until the last goal is reached or one is blocked.
        beside: Runs in a thread of its own, and may change the goals and the scene. The run
            waits for it.
    """
    require(seconds is None or seconds > 0, "seconds", seconds, "above 0")
    if not goals and stream is None:
        if not hasattr(driver, "goals"):
            raise PgArmError("Give this driver a goal, with --goal, --waypoints or --stream.")
        stream = driver.goals()
    streamed = iter(() if stream is None else stream)
    if not goals:
        if (first := next(streamed, None)) is None:
            raise PgArmError("The stream of goals ended with no goal.")
        goals = (first,)

    def relay(loop: Loop) -> None:
        for goal in streamed:
            loop.set_goal(goal)

    def accompany(work: Callable[[Loop], None]) -> None:
        try:
            work(loop)
        except BaseException as error:
            failures.append(error)
        working.remove(work)

    def is_done(elapsed: float, status: Status) -> bool:
        is_idle = not working  # Before the status, which the last goal of a stream changes.
        for failure in failures:
            raise failure
        return elapsed >= seconds if seconds else is_idle and loop.status.state != "moving"

    failures: list[BaseException] = []
    working: list[Callable[[Loop], None]] = [relay, beside] if beside else [relay]
    loop = Loop(
        controller,
        driver,
        *goals,
        obstacles=obstacles,
        scene=scene,
        options=options,
        is_done=is_done,
    )
    entered = False
    try:
        with loop:
            entered = True
            for work in working.copy():
                threading.Thread(target=accompany, args=[work], daemon=True).start()
            loop.report()
    except (KeyboardInterrupt, Terminated):
        if not entered:
            raise
    return loop.report()
