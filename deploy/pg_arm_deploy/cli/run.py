"""pg-arm-deploy run"""

import contextlib
import dataclasses
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import tyro

from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.cli.flags import find_local_modules, named_values, narrowed, parse
from pg_arm_deploy.cli.main import INTERRUPTED
from pg_arm_deploy.loop.options import LoopOptions

if TYPE_CHECKING:
    from pg_arm_deploy.controller import Controller
    from pg_arm_deploy.inputs import Goal
    from pg_arm_deploy.loop.loop import Loop
    from pg_arm_deploy.loop.report import RunReport

STATUS = {"finished": 0, "fault": 1, "interrupted": INTERRUPTED}
BLOCKED = 3


@dataclass(frozen=True, kw_only=True)
class Run(LoopOptions):
    """Drive an arm to its goals in real time. On Ctrl-C or a fault, it brakes and holds."""

    policy: tyro.conf.Positional[str]
    """A run's folder or an .onnx file."""
    driver: str
    """so101, ros2, franka, or yours as module:Class."""
    driver_args: tuple[str, ...] = ()
    """The driver's arguments, each as name=value."""
    goal: tuple[float, float, float] | None = None
    """X Y Z in the URDF's root frame [m]."""
    orientation: tuple[float, float, float, float] | None = None
    """The goal's quaternion, X Y Z W; for the tasks pose and axis."""
    obstacles: tyro.conf.UseAppendAction[list[tuple[float, ...]]] = dataclasses.field(
        default_factory=list
    )
    """X Y Z RADIUS of each sphere [m]; for the task obstacles."""
    waypoints: str | None = None
    """A file of goals to visit in turn, one a line: x y z [qx qy qz qw]."""
    stream: bool = False
    """Take such lines from standard input. Each replaces the goal at once."""
    seconds: float | None = None
    """By default, until the last goal is reached or one is blocked."""
    json: bool = False
    """Print only JSON."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Run, arguments)
    from pg_arm_deploy import Controller, run_loop
    from pg_arm_deploy.drivers.loading import opened

    def run(*goals: "Goal", driver_args: dict[str, str], **keywords: Any) -> "RunReport":
        with opened(flags.driver, controller, driver_args) as driver:
            return run_loop(controller, driver, *goals, **keywords)

    controller = Controller(flags.policy)
    return fly(flags, controller, run)


def fly(flags: Run, controller: "Controller", run: Callable[..., "RunReport"]) -> int:
    """Call `run` with the flags' goals and `run_loop`'s keywords, and print its report."""
    goals, beside = _goals(flags, "obstacles" in controller.goal_shapes)
    find_local_modules(flags.driver)
    with contextlib.redirect_stdout(sys.stderr):  # What a driver prints is not the report.
        options = narrowed(flags, LoopOptions)
        report = run(
            *goals,
            driver_args=named_values("--driver-args", flags.driver_args),
            seconds=flags.seconds,
            options=options,
            beside=beside if flags.stream else None,
        )
    print(json.dumps(dataclasses.asdict(report)) if flags.json else report.in_words())
    if report.cause:
        print(f"error: {report.cause}", file=sys.stderr)
    return STATUS[report.ending] or BLOCKED * (report.status == "blocked")


def _goals(flags: Run, takes_obstacles: bool) -> tuple[list["Goal"], Callable[["Loop"], None]]:
    from pg_arm_deploy.cli.waypoints import parsed_goals, read_waypoints
    from pg_arm_deploy.inputs import Goal

    numbers = [number for given in flags.obstacles for number in given]
    require(len(numbers) % 4 == 0, "--obstacles", numbers, "X Y Z RADIUS for each sphere")
    spheres = [numbers[start : start + 4] for start in range(0, len(numbers), 4)]
    if (flags.goal is not None) + bool(flags.waypoints) + flags.stream > 1:
        raise PgArmError("Give one of --goal, --waypoints and --stream.")
    if flags.orientation and not flags.goal:
        raise PgArmError("--orientation belongs to a --goal.")
    # A file object of its own: a thread that is blocked in sys.stdin would abort Python's exit.
    lines = open(0, encoding="utf-8", closefd=False) if flags.stream else ()  # noqa: SIM115
    streamed = parsed_goals(lines, "standard input")
    goals = [Goal(flags.goal, flags.orientation)] if flags.goal else []
    if flags.waypoints:
        goals = read_waypoints(flags.waypoints)
    if flags.stream and not (goals := [goal for goal in [next(streamed, None)] if goal]):
        raise PgArmError("Standard input ended with no goal.")
    if spheres and not goals:
        raise PgArmError("--obstacles needs a goal.")

    def stream(loop: "Loop") -> None:
        for goal in streamed:
            loop.set_goal(goal)

    obstacles = spheres if spheres or takes_obstacles else None
    return [goal._replace(obstacles=obstacles) for goal in goals], stream
