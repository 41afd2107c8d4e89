"""The six servos, by name: checked against the calibration, then polled."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.drivers.so101 import bus
from pg_arm_deploy.drivers.so101.calibration import GRIPPER, Motor

TRIES = 20  # of a request that must be answered, so that lost replies do not fail a start
STS3215, POSITION_MODE = 777, 0
MULTI_TURN = 0x10  # of the phase register; with it, positions run past 4095
OFFSET_SIGN = 0x800
OVERLOAD = 0x20
ALARMS = {
    0x01: "a wrong supply voltage",
    0x02: "a fault of its encoder",
    0x04: "overheating",
    0x08: "too much current",
    OVERLOAD: "an overload",
}
TOP_ACCELERATION, NO_LIMIT = 254, 0  # The joints' motion is shaped by their targets alone.
GRIPPER_SPEED = 1500  # counts/s, which closes it in about a second
GRIPPER_TORQUE = 500  # thousandths of the stall torque; at more, a held part overheats it


class State(NamedTuple):
    """Of one servo. `goal` and `position` are in counts, and `time` is when it was asked."""

    is_on: int
    goal: int
    position: int
    alarms: int
    time: float


class Servos:
    """Nothing here writes to the servos' permanent memory.

    Attributes:
        states: The last that each servo reported, by name.
    """

    def __init__(self, port: str, motors: Mapping[str, Motor]) -> None:
        self._bus, self._port = bus.Bus(port), port
        self._ids = {name: motor.id for name, motor in motors.items()}
        self.states: dict[str, State] = {}
        try:
            for name, reply in self._ask_all(bus.STORED).items():
                _require_calibrated(name, motors[name], *reply.values)
            self.refresh()
        except BaseException:
            self._bus.close()
            raise

    def refresh(self) -> None:
        """Poll until every servo has answered."""
        self._note(time.monotonic(), self._ask_all(bus.STATE))

    def poll(self) -> list[str]:
        """The servos that answered. The others keep their last state."""
        return self._note(time.monotonic(), self._ask(bus.STATE))

    def alarm(self) -> str | None:
        for name, state in self.states.items():
            # A gripper that holds a part is overloaded by design, and eases off by itself.
            alarms = state.alarms & ~OVERLOAD if name == GRIPPER else state.alarms
            if causes := [cause for bit, cause in ALARMS.items() if alarms & bit]:
                return f"The servo of '{name}' reports {' and '.join(causes)}."
        return None

    def switch_on(self, goals: Mapping[str, int]) -> None:
        """Torque and goal go in one packet, so no servo ever pulls towards an old goal."""
        speeds = dict.fromkeys(goals, NO_LIMIT) | {GRIPPER: GRIPPER_SPEED}
        self._write(bus.TORQUE_LIMIT, {GRIPPER: (GRIPPER_TORQUE,)})
        rows = {name: (1, TOP_ACCELERATION, goals[name], NO_LIMIT, speeds[name]) for name in goals}
        self._write(bus.DRIVE, rows)

    def switch_off(self) -> None:
        self._write(bus.TORQUE_ENABLE, dict.fromkeys(self._ids, (0,)))

    def aim(self, goals: Mapping[str, int]) -> None:
        """Write the goals that the servos do not report yet. So a lost write is made again."""
        stale = {name: (goal,) for name, goal in goals.items() if goal != self.states[name].goal}
        self._write(bus.GOAL, stale)

    def close(self) -> None:
        self._bus.close()

    def _note(self, asked: float, replies: Mapping[str, bus.Reply]) -> list[str]:
        for name, reply in replies.items():
            self.states[name] = State._make((*reply.values, reply.alarms, asked))
        return list(replies)

    def _write(self, block: bus.Block, rows: Mapping[str, tuple[int, ...]]) -> None:
        self._bus.write(block, {self._ids[name]: row for name, row in rows.items()})

    def _ask(self, block: bus.Block) -> dict[str, bus.Reply]:
        replies = self._bus.read(block, self._ids.values())
        return {name: replies[servo] for name, servo in self._ids.items() if servo in replies}

    def _ask_all(self, block: bus.Block) -> dict[str, bus.Reply]:
        replies: dict[str, bus.Reply] = {}
        for _ in range(TRIES):
            replies |= self._ask(block)
            if len(replies) == len(self._ids):
                return replies
        if not replies:
            raise PgArmError(f"No servo answers on {self._port}. Check the port and the power.")
        missing = [f"'{name}' (id {i})" for name, i in self._ids.items() if name not in replies]
        raise PgArmError(f"There is no answer from {', '.join(missing)}. Check the cables.")


def _require_calibrated(name: str, motor: Motor, *stored: int) -> None:
    model, range_min, range_max, phase, offset, mode = stored
    if model != STS3215:
        raise PgArmError(f"The servo of '{name}' is model {model}, not an STS3215.")
    offset = OFFSET_SIGN - offset if offset & OFFSET_SIGN else offset
    found = (offset, range_min, range_max)
    expected = (motor.homing_offset, motor.range_min, motor.range_max)
    if found != expected:
        raise PgArmError(
            f"The servo of '{name}' holds the offset and range {found}, and the file {expected}. "
            "Give this arm's calibration file, or run lerobot-calibrate again."
        )
    if mode != POSITION_MODE or phase & MULTI_TURN:
        raise PgArmError(
            f"The servo of '{name}' is not set to positions within one turn. "
            "Run lerobot-calibrate, from a current LeRobot."
        )
