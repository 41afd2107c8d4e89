"""Each hardware driver against its counterpart, at length. scripts/test-hardware sets them up.

    scripts/isolated .venv/bin/python benchmarks/drivers.py FOLDER goals straight kills losses

The policies are trained in FOLDER by the commands of the arms' pages, unless they are there.
Everything runs at the drivers' default speed.
"""

import argparse
import collections
import json
import sys
import time
from pathlib import Path

import numpy as np

from pg_arm_deploy import Controller, read_flight_log

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from hardware.rigs import RIGS, Rig

GOAL_SECONDS = 30  # at most, for each


def goals(rig: Rig, flags: argparse.Namespace) -> str:
    """Random poses, each measured on the counterpart's own joints."""
    points = rig.points(flags.count)
    with rig.counterpart(strict=flags.strict) as arm, rig.run(points) as run:
        output, errors = run.communicate(timeout=GOAL_SECONDS * len(points))
        states = arm.states()
    if run.returncode:
        return f"failed: {errors.strip() or json.loads(output)['reason']}"
    path = rig.tool_path(states)
    worst = max(np.linalg.norm(path - point, axis=1).min() for point in points)
    return (
        f"{len(points)} reached in {json.loads(output)['seconds']:.0f} s, the worst to "
        f"{1e3 * worst:.2f} mm; {len(states[-1]['errors'])} reflexes or protocol errors"
    )


def straight(rig: Rig, flags: argparse.Namespace) -> str:
    """From corner to corner of the goals' region."""
    with rig.counterpart(strict=flags.strict) as arm, rig.run(rig.region, straight=True) as run:
        report, states = run.report(), arm.states()
    return (
        f"{report['status']}, within {1e3 * rig.straying(states, *rig.region):.2f} mm of the line; "
        f"{len(states[-1]['errors'])} reflexes or protocol errors"
    )


def kills(rig: Rig, flags: argparse.Namespace) -> str:
    """From SIGKILL to the printed report, and the targets' largest step up to the end."""
    controller, log = Controller(rig.folder / rig.policy), rig.folder / "killed.jsonl"
    seconds, steps, causes = [], [], collections.Counter[str]()
    for delay in np.random.default_rng(0).uniform(0, 0.3, flags.count):
        log.unlink(missing_ok=True)
        with rig.counterpart(strict=flags.strict) as arm, rig.run(rig.region, "--log", log) as run:
            arm.wait_for_motion(run)
            time.sleep(delay)
            arm.kill()
            killed = time.monotonic()
            report = json.loads(run.stdout.readline())
            seconds.append(time.monotonic() - killed)
        causes[report["cause"]] += 1
        heading, *entries = read_flight_log(log)
        targets = [target for entry in entries for _, target in entry["sent"]]
        allowed = controller.limits.velocity * heading["speed"] / heading["servo_hz"]
        steps.append((np.abs(np.diff(targets, axis=0)) / allowed).max())
    return (
        f"{flags.count} ended after {np.median(seconds):.2f} s, at most {max(seconds):.2f} s; the "
        f"largest step was {max(steps):.2f} of the speed limit's; causes: {dict(causes)}"
    )


def losses(rig: Rig, flags: argparse.Namespace) -> str:
    """Moving all the while, with 2% of each servo's replies lost."""
    points = rig.points(round(flags.seconds))
    with (
        rig.counterpart(loss=0.02) as arm,
        rig.run(points, "--seconds", flags.seconds) as run,
    ):
        report = json.loads(run.communicate(timeout=flags.seconds + GOAL_SECONDS)[0])
        state = arm.states()[-1]
    return (
        f"{report['ending']} after {report['seconds']:.0f} s, {report['status']}, with "
        f"{state['lost']} replies lost; fault: {report['cause']}"
    )


def main() -> None:
    trials = {trial.__name__: trial for trial in (goals, straight, kills, losses)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("trials", nargs="+", choices=trials)
    parser.add_argument("--drivers", nargs="+", choices=RIGS, default=list(RIGS))
    parser.add_argument("--count", type=int, default=20, help="of goals, and of kills")
    parser.add_argument("--seconds", type=float, default=600, help="with lost replies")
    parser.add_argument("--strict", action="store_true", help="franka-sim waits for no packet")
    flags = parser.parse_args()
    for name in flags.drivers:
        rig = RIGS[name](flags.folder.resolve() / name).train()
        for trial in flags.trials:
            if trial != "losses" or name == "so101":
                print(f"{name} {trial}: {trials[trial](rig, flags)}", flush=True)


if __name__ == "__main__":
    main()
