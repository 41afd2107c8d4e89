"""LeRobot's calibration file, and the conversions between counts and angles that it defines."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll")
GRIPPER = "gripper"
RADIANS_PER_COUNT = 2 * math.pi / 4096
Count = Annotated[int, msgspec.Meta(ge=0, le=4095)]


class Motor(msgspec.Struct, frozen=True):
    """One entry of the file. The servo itself subtracts `homing_offset` from its encoder."""

    id: Annotated[int, msgspec.Meta(ge=0, le=252)]
    drive_mode: Literal[0, 1]
    homing_offset: int
    range_min: Count
    range_max: Count


class Calibration:
    """angle = zero + sign · (count − middle of the range) · 2π/4096, as in LeRobot.

    Attributes:
        motors: By name: the joints in their order, then the gripper.
    """

    def __init__(self, path: Path, signs: Sequence[int], zeros: Sequence[float]) -> None:
        require(
            len(signs) == len(JOINTS) and {*signs} <= {1, -1}, "signs", signs, "five of 1 or -1"
        )
        in_radians = len(zeros) == len(JOINTS) and all(abs(zero) <= math.pi for zero in zeros)
        require(in_radians, "zeros", zeros, "five angles within ±π")
        self.motors = _read_motors(path)
        joints = [self.motors[name] for name in JOINTS]
        self._ranges = np.array([(motor.range_min, motor.range_max) for motor in joints]).T
        self._middles, self._zeros = self._ranges.mean(axis=0), np.array(zeros)
        directions = np.array([-1 if motor.drive_mode else 1 for motor in joints])
        self._scales = RADIANS_PER_COUNT * directions * signs

    @property
    def angle_ranges(self) -> Array:
        """(joints, 2): the lower and upper end of what was calibrated [rad]."""
        return np.sort(self.angles(self._ranges), axis=0).T

    def angles(self, counts: Array) -> Array:
        return self._zeros + self._scales * (counts - self._middles)

    def counts(self, angles: Array) -> Array:
        counts = np.rint(self._middles + (angles - self._zeros) / self._scales)
        return np.clip(counts, *self._ranges).astype(int)

    def gripper_count(self, opening: float) -> int:
        motor = self.motors[GRIPPER]
        share = 1 - opening if motor.drive_mode else opening
        return round(motor.range_min + share * (motor.range_max - motor.range_min))


def _read_motors(path: Path) -> dict[str, Motor]:
    try:
        motors = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Motor])
    except OSError as error:
        raise PgArmError(f"Cannot read the calibration {path}: {error.strerror}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise PgArmError(f"{path} is not a calibration file of LeRobot's: {error}.") from None
    names = (*JOINTS, GRIPPER)
    require({*motors} == {*names}, f"The list of motors in {path}", [*motors], ", ".join(names))
    ids = [motor.id for motor in motors.values()]
    require(len({*ids}) == len(ids), f"The list of ids in {path}", ids, "free of repeats")
    for name, motor in motors.items():
        span = (motor.range_min, motor.range_max)
        require(span[0] < span[1], f"The range of '{name}' in {path}", span, "rising")
    return {name: motors[name] for name in names}
