"""Measuring an arm's servos and encoders with small, guarded moves."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError, described
from pg_arm_deploy.base.files import require_writable, write_file
from pg_arm_deploy.controller import Controller
from pg_arm_deploy.drivers.checked import CheckedDriver
from pg_arm_deploy.drivers.following import joint_scale
from pg_arm_deploy.drivers.protocol import Driver
from pg_arm_deploy.drivers.small_moves import SmallMoves, Trace, require_followed
from pg_arm_deploy.measuring.servo_fit import MAX_DELAY, MIN_GAIN, encoder_step, fit_servo

MOVE = 0.1  # rad, or that share of a shorter joint's half range; twice the worst servo's play
# The first move takes the play up, and is not fitted. Short moves tell play from sag.
SHARES = (1, 0, 1, 0.3, 0, 0.7, 1, 0, 1, 0)
RAMP_SECONDS = 0.15  # Only a quick move tells a servo's gain from its delay.
REST_SECONDS = 3  # At 30 readings a second, that gives the noise to a tenth.
FOLLOWED = 0.7  # of a move, which a joint's play may swallow
MAX_MISFIT = 0.08  # of a move, beyond the noise
DELAY_MARGIN_MS, MARGIN = 10, 0.25  # by which the settings reach past the measurements
NO_DEAD_BAND = 2e-4  # rad; less, or less than the noise, is not told from none
MAX_ENCODER_ERROR = 0.05  # rad; the most that training takes


@dataclass(frozen=True)
class JointServo:
    """One joint's measurements, named as training's disturbances. Lengths are in rad, or m.

    Attributes:
        delay_ms: From a target's due time to the readings' answer, less the servo's own lag.
        gain: The share of its error that the servo removes in 1/240 s.
        noise: The readings' standard deviation at rest, without their rounding.
        resolution: The encoder's step; 0 if none shows.
        dead_band: How far short the joint stops. It includes friction and half of the backlash.
        misfit: The readings' typical distance from this model.
    """

    name: str
    delay_ms: float
    gain: float
    noise: float
    resolution: float
    dead_band: float
    misfit: float


@dataclass(frozen=True)
class Identification:
    """`disturbances` has the ranges to train for, which cover every joint with a margin."""

    joints: list[JointServo]
    disturbances: dict[str, tuple[float, float]]

    def in_words(self) -> str:
        rows = [
            f"{j.delay_ms:10.0f}  {j.gain:5.3f}  {j.noise:7.5f}  {j.resolution:10.5f}  "
            f"{j.dead_band:9.5f}  {j.misfit:7.5f}  {j.name!r}"
            for j in self.joints
        ]
        return "\n".join(
            ["delay [ms]   gain    noise  resolution  dead band   misfit  joint", *rows]
        )

    def as_toml(self) -> str:
        measured = [f"# {line}" for line in self.in_words().splitlines()]
        ranges = [f"{name} = {list(ends)}" for name, ends in self.disturbances.items()]
        return "\n".join([*measured, "", "[sim.disturbances]", *ranges, ""])


def identify(
    controller: Controller, driver: Driver, out: str | Path | None = None
) -> Identification:
    """Move each joint to and fro by 0.1 rad, within the policy's guard and limits, and measure it.

    Args:
        out: A new .toml file to write, for `pg-arm train --init RUN --config FILE`.
    """
    path = require_writable(out, ".toml") if out else None
    if path and path.exists():
        raise PgArmError(f"{path} exists already. Remove it, or choose another name.")
    names, sizes = controller.joint_names, MOVE * joint_scale(controller)
    try:
        with contextlib.closing(CheckedDriver(driver, controller)) as arm:
            arm.read_in_range()
            moves = SmallMoves(controller, driver, arm)
            plans = [moves.plan(*each, SHARES, RAMP_SECONDS) for each in enumerate(sizes)]
            still = np.tile(moves.start, (REST_SECONDS * controller.control_hz // 2, 1))
            rest, traces = [moves.play(still).readings for _ in range(3)][1:], []
            for plan in plans:
                there, back = map(moves.play, plan[:2])
                require_followed(there, back, names, FOLLOWED * sizes)
                played = [back, *map(moves.play, plan[2:])]
                traces.append((there, Trace(*map(np.concatenate, zip(*played, strict=True)))))
    except Exception as error:  # A driver can fail in any way.
        raise PgArmError(described(error)) from error
    joints = [
        _measured(joint, name, np.vstack(rest), *traces[joint], moves.send_hz)
        for joint, name in enumerate(names)
    ]
    found = Identification(joints, _ranges(joints, sizes / MOVE))
    if path:
        write_file(path, found.as_toml().encode())
    return found


def _measured(
    joint: int, name: str, rest: Array, first: Trace, trace: Trace, send_hz: float
) -> JointServo:
    due_times = np.concatenate([first.send_times, trace.send_times]) + 1 / send_hz
    targets = np.concatenate([first.targets, trace.targets])[:, joint]
    readings, size = trace.readings[:, joint], np.ptp(targets)
    step = encoder_step(np.concatenate([rest[:, joint], readings]))
    noise = float(np.sqrt(max(rest[:, joint].var() - step**2 / 12, 0)))
    # A driver that is read faster than it measures gives the same reading again.
    is_new = np.append(True, np.diff(trace.read_times) > 0)
    fit = fit_servo(due_times, targets, trace.read_times[is_new], readings[is_new])
    if fit.misfit > MAX_MISFIT * size + noise + step:
        raise PgArmError(
            f"The readings of '{name}' fit no servo that lags by up to {MAX_DELAY} s: they are "
            f"{fit.misfit:.3f} off the best one's. Check that nothing touches or shakes the arm."
        )
    dead_band = fit.dead_band * (fit.dead_band > max(NO_DEAD_BAND * size / MOVE, noise))
    return JointServo(name, 1e3 * fit.delay, fit.gain, noise, step, dead_band, fit.misfit)


def _ranges(joints: list[JointServo], scales: Array) -> dict[str, tuple[float, float]]:
    def spread(name: str, scale: Array | float = 1) -> Array:
        values = np.array([getattr(joint, name) for joint in joints]) / scale
        return np.array([values.min(), values.max()])

    outwards = np.array([-1, 1])
    wider = 1 + MARGIN * outwards
    ranges = {
        "delay_ms": (spread("delay_ms") + DELAY_MARGIN_MS * outwards).clip(0, 1e3 * MAX_DELAY),
        "gain": (spread("gain") * wider).clip(MIN_GAIN, 1),
        "noise": (spread("noise", scales) * wider).clip(0, MAX_ENCODER_ERROR),
        "resolution": spread("resolution", scales).clip(0, MAX_ENCODER_ERROR),
        "dead_band": spread("dead_band", scales) * wider,
        **dict.fromkeys(("backlash", "friction"), np.zeros(2)),  # They are in the dead band.
    }
    return {n: (float(f"{low:.4g}"), float(f"{high:.4g}")) for n, (low, high) in ranges.items()}
