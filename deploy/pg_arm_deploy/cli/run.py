"""pg-arm-deploy run"""

import contextlib
import dataclasses
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import tyro

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.cli.flags import find_local_modules, named_values, narrowed, parse
from pg_arm_deploy.cli.goal_flags import GoalFlags, joints_from
from pg_arm_deploy.cli.main import INTERRUPTED
from pg_arm_deploy.loop.options import LoopOptions

if TYPE_CHECKING:
    from pg_arm_deploy.controller import Controller
    from pg_arm_deploy.drivers.protocol import Driver
    from pg_arm_deploy.loop.report import RunReport
    from pg_arm_deploy.loop.waypoint import Waypoint

STATUS = {"finished": 0, "fault": 1, "interrupted": INTERRUPTED}
BLOCKED = 3
Opener = Callable[[str, "Controller", dict[str, str]], contextlib.AbstractContextManager["Driver"]]


@dataclass(frozen=True, kw_only=True)
class Run(LoopOptions, GoalFlags):
    """Drive an arm to its goals in real time. On Ctrl-C or a fault, it brakes and holds."""

    policy: tyro.conf.Positional[str]
    """A run's folder or an .onnx file."""
    driver: str | None = None
    """so101, ros2, franka, or yours as module:Class. Only --check needs none."""
    driver_args: tuple[str, ...] = ()
    """The driver's arguments, each as name=value."""
    seconds: float | None = None
    """By default, until the last goal is reached or one is blocked."""
    check: bool = False
    """Send nothing: play the goals offline, and say of each whether it is reached."""
    start: tuple[str, ...] = ()
    """Where --check begins, written as --joints is; by default where the arm is, or at home."""
    engine: Literal["onnxruntime", "c"] = "onnxruntime"
    """What runs the policy. c is quicker, and needs a C compiler and the extra `c`."""
    json: bool = False
    """Print only JSON."""


def main(program: str, arguments: Sequence[str]) -> int:
    flags = parse(program, Run, arguments)
    from pg_arm_deploy import Controller, run_loop
    from pg_arm_deploy.drivers.loading import opened

    def run(
        *goals: "Waypoint", driver: str, driver_args: dict[str, str], **keywords: Any
    ) -> "RunReport":
        with opened(driver, controller, driver_args) as arm:
            return run_loop(controller, arm, *goals, **keywords)

    controller = Controller(flags.policy, flags.engine)
    return check(flags, controller, opened) if flags.check else drive(flags, controller, run)


def drive(flags: Run, controller: "Controller", run: Callable[..., "RunReport"]) -> int:
    """Call `run` with the flags' goals, driver and `run_loop`'s keywords, and print its report."""
    if not flags.driver:
        raise PgArmError("Name the arm's --driver, or play the goals offline with --check.")
    if flags.start:
        raise PgArmError("--start belongs to --check. A run starts where the arm is.")
    (goals, stream), scene = flags.goals(controller), flags.loaded_scene()
    find_local_modules(flags.driver)
    with contextlib.redirect_stdout(sys.stderr):  # What a driver prints is not the report.
        report = run(
            *goals,
            driver=flags.driver,
            driver_args=named_values("--driver-args", flags.driver_args),
            seconds=flags.seconds,
            options=narrowed(flags, LoopOptions),
            stream=stream,
            obstacles=flags.spheres(controller),
            scene=scene,
        )
    print(json.dumps(dataclasses.asdict(report)) if flags.json else report.in_words())
    if report.cause:
        print(f"error: {report.cause}", file=sys.stderr)
    return STATUS[report.ending] or BLOCKED * (report.status == "blocked")


def check(flags: Run, controller: "Controller", opened: Opener) -> int:
    from pg_arm_deploy import check_program

    if not (goals := flags.goals(controller)[0]):
        raise PgArmError("--check needs --goal, --joints or --waypoints.")
    find_local_modules(flags.driver)
    arguments, scene = named_values("--driver-args", flags.driver_args), flags.loaded_scene()
    with (
        contextlib.redirect_stdout(sys.stderr),
        opened(flags.driver, controller, arguments)
        if flags.driver
        else contextlib.nullcontext() as driver,
    ):
        found = check_program(
            controller,
            *goals,
            driver=driver,
            start=joints_from("--start", flags.start),
            obstacles=flags.spheres(controller),
            speed=flags.speed,
            scene=scene,
        )
    print(json.dumps(dataclasses.asdict(found)) if flags.json else found.in_words())
    return 0 if found.reached else BLOCKED
