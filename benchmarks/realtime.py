"""A long run on the loopback example's arm, beside an empty loop; or the tick in a tight loop.

    python benchmarks/realtime.py RUN [--seconds 600] [--servo-hz 1000]
    python benchmarks/realtime.py RUN --tight

The arm is another process, so its processor time and memory are not counted.
"""

import argparse
import itertools
import runpy
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from pg_arm_deploy import Controller, Loop, LoopOptions, read_flight_log
from pg_arm_deploy.loop.rate import Rate
from pg_arm_deploy.loop.report import milliseconds, percentiles_in_words

EXAMPLE = Path(__file__).parents[1] / "examples/loopback_arm.py"
GOALS = [(0.4, 0.2, 0.3), (0.3, -0.3, 0.5), (0.5, 0.0, 0.2)]  # for an arm of the Panda's size
GOAL_SECONDS = 5


class MeteredController(Controller):
    seconds = 0.0

    def step(self, *inputs: np.ndarray) -> np.ndarray:
        began = time.thread_time()
        target = super().step(*inputs)
        self.seconds += time.thread_time() - began
        return target


def empty_loop(hz: float, seconds: float) -> tuple[dict[str, float], int]:
    ticker, lateness = Rate(hz), []
    while ticker.elapsed() < seconds:
        lateness.append(ticker.wait())
    return milliseconds(lateness), ticker.missed


def long_run(controller: MeteredController, seconds: float, options: LoopOptions) -> None:
    hz, errors, memory = options.send_hz(controller.control_hz), [], []
    serving = [sys.executable, EXAMPLE, controller.file.path]
    with subprocess.Popen(serving, stdout=subprocess.PIPE) as arm, ProcessPoolExecutor(1) as beside:
        try:
            driver = runpy.run_path(str(EXAMPLE))["Driver"](int(arm.stdout.readline()))
            empty, began = beside.submit(empty_loop, hz, seconds), time.process_time()
            with Loop(controller, driver, GOALS[0], options=options) as loop:
                for goal in itertools.islice(itertools.cycle(GOALS), int(seconds / GOAL_SECONDS)):
                    loop.set_goal(goal)
                    time.sleep(GOAL_SECONDS)
                    errors.append(loop.status.error_mm)
                    memory.append(psutil.Process().memory_info().rss / 1e6)
            busy = time.process_time() - began
        finally:
            arm.kill()
    report = loop.report()
    times = [entry["time"] for entry in read_flight_log(options.log) if "command" in entry]
    off_grid = 1e3 * ((np.array(times) * hz + 0.5) % 1 - 0.5) / hz
    first, last = (np.median(part) for part in np.array_split(off_grid, 10)[::9])
    print(report.in_words())
    print(
        f"  empty loop [ms]   {percentiles_in_words(empty.result()[0])}; {empty.result()[1]} missed"
    )
    print(f"  off the grid [ms] {first:.3f} in the first tenth, {last:.3f} in the last")
    print(f"  worst goal        {max(errors):.4f} mm, of {len(errors)}")
    print(f"  controller        {controller.seconds / report.seconds:.1%} of a core")
    print(f"  whole process     {busy / report.seconds:.1%}, with the driver and the flight log")
    print(
        f"  memory            {memory[0]:.1f} MB after the first goal, {memory[-1]:.1f} at the end"
    )


def tight_loop(controller: Controller) -> None:
    extras = {"goal_orientation": np.array([1.0, 0, 0, 0]), "obstacles": np.array([[1, 0, 0, 0.1]])}
    given = {name: value for name, value in extras.items() if name in controller.goal_shapes}
    position, seconds = controller.home, []
    for goal in np.repeat(20 * GOALS, 200, axis=0):
        began = time.perf_counter()
        position = controller.step(position, goal, **given)
        seconds.append(time.perf_counter() - began)
    print(f"{controller.task} [ms]: {percentiles_in_words(milliseconds(seconds))}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("run")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--servo-hz", type=float)
    parser.add_argument("--tight", action="store_true")
    flags = parser.parse_args()
    if flags.tight:
        tight_loop(Controller(flags.run))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            chosen = LoopOptions(servo_hz=flags.servo_hz, log=f"{scratch}/flight.jsonl")
            long_run(MeteredController(flags.run), flags.seconds, chosen)
