"""Blocks of the STS3215's registers, read from and written to many servos in one packet."""

import struct
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.drivers.hardware import needing

with needing(
    'Install the extra, as in pip install "./deploy[so101]", in an environment without '
    "feetech-servo-sdk: LeRobot's SDK has the same module name as Feetech's own."
):
    from scservo_sdk import GroupSyncRead, GroupSyncWrite, PortHandler, sms_sts

# Six replies take about 3 ms. The SDK would wait 50 ms for a lost one: half the silence allowed.
REPLY_TIMEOUT = 0.01  # s
POLL_TIMEOUT = 0.001  # s for which a read of the port sleeps; the SDK would spin.
WRITE_TIMEOUT = 0.05  # s


class Block(NamedTuple):
    """Registers from `address` on, as a `struct` layout in which x skips a byte."""

    address: int
    layout: str


STORED = Block(3, "<H4xHH5xB12xHB")  # model, range, phase, homing offset, mode
STATE = Block(40, "<BxH12xH")  # torque on, goal, position
DRIVE = Block(40, "<BBHHH")  # torque on, acceleration, goal, time to it, speed
TORQUE_ENABLE, GOAL, TORQUE_LIMIT = Block(40, "<B"), Block(42, "<H"), Block(48, "<H")


class Reply(NamedTuple):
    alarms: int
    values: tuple[int, ...]


class _Port(PortHandler):  # type: ignore[misc]
    def setPacketTimeout(self, packet_length: int) -> None:
        self.setPacketTimeoutMillis(1e3 * REPLY_TIMEOUT)

    def getCurrentTime(self) -> float:
        return 1e3 * time.perf_counter()


class Bus:
    """At 1 Mbaud. It is half duplex, so one thread at a time may use it."""

    def __init__(self, port: str) -> None:
        self._port = _Port(port)
        self._packets = sms_sts(self._port)
        try:
            self._port.openPort()
            self._port.ser.exclusive = True  # Two runs on one arm would fight.
        except OSError as error:
            raise PgArmError(f"Cannot open the port {port}: {error.strerror or error}.") from None
        self._port.ser.timeout, self._port.ser.write_timeout = POLL_TIMEOUT, WRITE_TIMEOUT

    def read(self, block: Block, ids: Iterable[int]) -> dict[int, Reply]:
        """By id, without the servos whose reply was lost or garbled."""
        request = GroupSyncRead(self._packets, block.address, struct.calcsize(block.layout))
        for servo in ids:
            request.addParam(servo)
        request.txRxPacket()
        return {
            servo: Reply(data[0], struct.unpack(block.layout, bytes(data[1:])))
            for servo, data in request.data_dict.items()
            if data
        }

    def write(self, block: Block, values: Mapping[int, tuple[int, ...]]) -> None:
        """By id. No servo confirms it."""
        request = GroupSyncWrite(self._packets, block.address, struct.calcsize(block.layout))
        for servo, row in values.items():
            request.addParam(servo, list(struct.pack(block.layout, *row)))
        request.txPacket()

    def close(self) -> None:
        self._port.closePort()
