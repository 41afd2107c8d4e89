"""The picture of a flight log."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pg_arm.runs.curve import save_figure
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.base.files import require_writable
from pg_arm_deploy.loop.flight_log import read_flight_log


def plot_log(log: str | Path, picture: str | Path) -> None:
    """Draw each joint's command and reading, the error and the guard's vetoes, as a PNG."""
    path, entries = require_writable(picture, ".png"), read_flight_log(log)
    names = next(entries)["joint_names"]
    unknown = [np.nan] * len(names)
    ticks = np.array([
        (e["time"], e.get("error_mm") or np.nan, e.get("vetoed", 0), *e["command"],
         *e.get("reading", unknown))
        for e in entries if "command" in e
    ])  # fmt: skip
    if not len(ticks):
        raise PgArmError(f"{log} holds no tick.")
    (seconds, error, vetoed), (commands, readings) = ticks.T[:3], np.split(ticks.T[3:], 2)
    figure = Figure(figsize=(9, 6), layout="constrained")
    joints, errors = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    for name, command, reading in zip(names, commands, readings, strict=True):
        (line,) = joints.plot(seconds, command, linewidth=1, label=f" {name}".replace("$", r"\$"))
        joints.plot(seconds, reading, ":", color=line.get_color())
    joints.set(ylabel="Command; reading dotted [rad or m]")
    errors.semilogy(seconds, error, color="0.2")
    errors.plot(seconds[vetoed > 0], error[vetoed > 0], "x", color="C3", label="the guard braked")
    errors.set(xlabel="Time [s]", ylabel="Error [mm]")
    figure.legend(loc="outside right upper")
    save_figure(figure, path)
