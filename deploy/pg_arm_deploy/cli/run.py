"""pg-arm-deploy run"""

import contextlib
import dataclasses
import json
import sys
from collections.abc import Callable, Iterator, Sequence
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
    """A file of goals to visit in turn, one a line: x y z [qx qy qz qw], or as its heading says."""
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
    return drive(flags, controller, run)


def drive(flags: Run, controller: "Controller", run: Callable[..., "RunReport"]) -> int:
    """Call `run` with the flags' goals and `run_loop`'s keywords, and print its report."""
    (goals, stream), spheres = _goals(flags), _spheres(flags)
    find_local_modules(flags.driver)
    with contextlib.redirect_stdout(sys.stderr):  # What a driver prints is not the report.
        options = narrowed(flags, LoopOptions)
        report = run(
            *goals,
            driver_args=named_values("--driver-args", flags.driver_args),
            seconds=flags.seconds,
            options=options,
            stream=stream,
            obstacles=spheres if spheres or controller.max_obstacles else None,
        )
    print(json.dumps(dataclasses.asdict(report)) if flags.json else report.in_words())
    if report.cause:
        print(f"error: {report.cause}", file=sys.stderr)
    return STATUS[report.ending] or BLOCKED * (report.status == "blocked")


def _goals(flags: Run) -> tuple[list["Goal"], Iterator["Goal"] | None]:
    from pg_arm_deploy.cli.waypoints import parsed_goals, read_waypoints
    from pg_arm_deploy.inputs import Goal

    if (flags.goal is not None) + bool(flags.waypoints) + flags.stream > 1:
        raise PgArmError("Give one of --goal, --waypoints and --stream.")
    if flags.orientation and not flags.goal:
        raise PgArmError("--orientation belongs to a --goal.")
    if flags.stream:
        # A file object of its own: a thread that is blocked in sys.stdin would abort Python's exit.
        lines = open(0, encoding="utf-8-sig", errors="replace", closefd=False)  # noqa: SIM115
        return [], parsed_goals(lines, "standard input")
    if flags.waypoints:
        return read_waypoints(flags.waypoints), None
    return [Goal(flags.goal, flags.orientation)] if flags.goal else [], None


def _spheres(flags: Run) -> list[list[float]]:
    numbers = [number for given in flags.obstacles for number in given]
    require(len(numbers) % 4 == 0, "--obstacles", numbers, "X Y Z RADIUS for each sphere")
    return [numbers[start : start + 4] for start in range(0, len(numbers), 4)]
