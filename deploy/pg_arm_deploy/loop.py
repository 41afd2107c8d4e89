"""The real-time loop: read, infer, send, sleep; and brake, however it ends."""

import contextlib
import math
import signal
import threading
import time
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pg_arm_deploy.checks import require
from pg_arm_deploy.controller import Controller, checked_goal
from pg_arm_deploy.driver import Driver
from pg_arm_deploy.errors import PgArmError
from pg_arm_deploy.link import Link
from pg_arm_deploy.ticker import Ticker

MAX_LATENESS = 0.25  # s; by then the arm has stopped, and must not be sent on at speed


@dataclass(frozen=True)
class RunReport:
    """How a run went.

    Attributes:
        cause: What went wrong, if `ending` is a fault.
        at_rest: Whether the commands were brought to a standstill.
        final_error_mm: From the last good reading to the goal.
        latency_ms: From asking for a reading to having its target: p50, p95, p99 and max.
    """

    ending: Literal["finished", "interrupted", "fault"]
    cause: str | None
    at_rest: bool
    ticks: int
    seconds: float
    final_error_mm: float | None
    latency_ms: dict[str, float]
    missed_deadlines: int


def run_loop(
    controller: Controller,
    driver: Driver,
    goal: ArrayLike | Callable[[float], ArrayLike],
    seconds: float = 6.0,
    stop: threading.Event | None = None,
) -> RunReport:
    """Steer an arm that is at rest towards `goal`, then leave it holding still.

    Args:
        goal: A point in the root frame [m], or a function of the seconds run that gives one.
        seconds: How long to run; `math.inf` runs until stopped.
        stop: Set it to end the run, as Ctrl-C and SIGTERM do in the main thread.

    Raises:
        PgArmError: If the run cannot begin. Nothing has been sent then.
    """
    require(seconds > 0, "seconds", seconds, "above 0")
    goal_at = goal if callable(goal) else lambda _: goal
    link = _rehearsed_link(controller, driver, goal_at(0.0))

    latencies, cause = array("f"), None
    with _stop_requests(stop) as is_stopped:
        ticker = Ticker(controller.control_hz)
        try:
            while not is_stopped() and ticker.tick < seconds * controller.control_hz:
                began = time.perf_counter()
                target = controller.step(link.read(), goal_at(ticker.elapsed()))
                latencies.append(time.perf_counter() - began)
                link.send(target)
                if (lateness := ticker.wait()) > MAX_LATENESS:
                    raise PgArmError(f"The loop stalled for {lateness:.2f} s.")
        except Exception as error:  # A driver can fail in any way; the arm must stop in all.
            cause = _described(error)
        finally:
            at_rest = link.brake(ticker)

    error_mm = 1e3 * float(controller.error[0])
    percentiles = 1e3 * np.percentile(latencies or [0], [50, 95, 99, 100])
    return RunReport(
        ending="fault" if cause or not at_rest else "interrupted" if is_stopped() else "finished",
        cause=cause or (None if at_rest else "The driver refused the braking commands."),
        at_rest=at_rest,
        ticks=len(latencies),
        seconds=ticker.elapsed(),
        final_error_mm=error_mm if math.isfinite(error_mm) else None,
        latency_ms=dict(zip(("p50", "p95", "p99", "max"), percentiles.tolist(), strict=True)),
        missed_deadlines=ticker.missed,
    )


def _rehearsed_link(controller: Controller, driver: Driver, goal: ArrayLike) -> Link:
    """Run one tick without sending it. That finds bad input, and warms onnxruntime up."""
    checked_goal(goal)
    try:
        link = Link(driver, controller)
        controller.reset()
        controller.step(link.read(), goal)
    except Exception as error:
        raise PgArmError(_described(error)) from error
    controller.reset()
    return link


def _described(error: Exception) -> str:
    return str(error) if isinstance(error, PgArmError) else f"{type(error).__name__}: {error}"


@contextlib.contextmanager
def _stop_requests(stop: threading.Event | None) -> Iterator[Callable[[], bool]]:
    """Only note Ctrl-C and SIGTERM, so that not even a second one cuts the braking short."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    received: list[int] = []
    handlers = {
        number: signal.signal(number, lambda n, _: received.append(n)) for number in numbers
    }
    try:
        yield lambda: bool(received or (stop and stop.is_set()))
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
