"""feetech-cli's packet emulator behind a pseudo-terminal, with servos that lag, sag and fall."""

import json
import math
import os
import pty
import random
import threading
import time
import tty
from pathlib import Path

from console import open_console, settings
from feetech_cli.protocol import checksum
from feetech_cli.simulator import EEPROM_END, SimulatedBus, SimulatedServo

RADIANS_PER_COUNT = 2 * math.pi / 4096
LAG = 0.04  # s
TOP_SPEED, FALLING_SPEED = 3000, 1000  # counts/s
SAG = {"shoulder_lift": 15, "elbow_flex": 10}  # counts below the goal


class Servo(SimulatedServo):
    def __init__(self, name, motor, angle):
        super().__init__(motor["id"])
        self.sag, self.is_plugged = SAG.get(name, 0), True
        self.middle = (motor["range_min"] + motor["range_max"]) / 2
        self.sign = settings.get("signs", {}).get(name, 1)
        self.count = self.middle + self.sign * angle / RADIANS_PER_COUNT
        offset = motor["homing_offset"]
        self._store("homing_offset", abs(offset) | 0x800 * (offset < 0))
        self._store("min_position_limit", motor["range_min"])
        self._store("max_position_limit", motor["range_max"])
        self._store("goal_position", 0)  # As after power-on: torque alone would throw the arm.
        self.was_on = False

    def _settle(self):
        """The emulator's own servo arrives at once."""

    def advance(self, seconds):
        if self.get("torque_enable"):
            self.was_on = True
            error = self.get("goal_position") - self.sag - self.count
            step, most = error * -math.expm1(-seconds / LAG), TOP_SPEED * seconds
            self.count += max(-most, min(step, most))
        elif self.was_on and self.sag:  # Until then, a hand holds it.
            self.count = max(self.count - FALLING_SPEED * seconds, self.get("min_position_limit"))
        self._store("present_position", round(self.count))

    def angle(self, count):
        return self.sign * (count - self.middle) * RADIANS_PER_COUNT


class Arm(SimulatedBus):
    def __init__(self):
        motors = json.loads(Path(settings["calibration"]).read_text())
        starts = zip(motors.items(), [*settings["start"], 0], strict=True)
        self.named = {name: Servo(name, motor, angle) for (name, motor), angle in starts}
        super().__init__(self.named.values())
        self.random, self.errors, self.lost = random.Random(0), [], 0
        self.time, self.changes, self.advancing = time.monotonic(), [], threading.Lock()

    def _handle(self, servo, instruction, params):
        reply = super()._handle(servo, instruction, params)
        is_lost = self.random.random() < settings.get("loss", 0)
        self.lost += is_lost
        return reply if servo.is_plugged and not is_lost else b""

    def advance(self):
        with self.advancing:
            now = time.monotonic()
            for servo in self.servos:
                servo.advance(now - self.time)
            self.time = now

    def answer(self, packet):
        self.advance()
        if packet[:2] != b"\xff\xff" or checksum(packet[2:-1]) != packet[-1]:
            self.errors.append(f"a bad packet: {packet.hex()}")
        elif packet[4] in (0x03, 0x83) and packet[5] < EEPROM_END:
            self.errors.append(f"a write to permanent memory: {packet.hex()}")
        with self.advancing:
            return self._dispatch(packet) or b""

    def state(self):
        self.advance()
        *joints, gripper = self.servos
        low, high = gripper.get("min_position_limit"), gripper.get("max_position_limit")
        return {
            "position": [servo.angle(servo.count) for servo in joints],
            "target": [s.angle(s.get("goal_position") if s.was_on else s.count) for s in joints],
            "gripper": (gripper.count - low) / (high - low),
            "torque": [servo.get("torque_enable") for servo in self.servos],
            "lost": self.lost,
            "errors": self.errors,
        }

    def fault(self, name="elbow_flex", bits=0x04):
        self.named[name].error = bits

    def unplug(self, name):
        self.named[name].is_plugged = False

    def store(self, name, register, value):
        """Just before the next read, so that no write can hide it."""
        self.changes.append(lambda: self.named[name]._store(register, value))

    def _sync_read(self, params):
        while self.changes:
            self.changes.pop()()
        return super()._sync_read(params)


def serve(arm):
    master, slave = pty.openpty()
    tty.setraw(slave)
    port = Path(settings["port"])
    port.unlink(missing_ok=True)
    port.symlink_to(os.ttyname(slave))
    open_console(arm)
    with os.fdopen(master, "rb") as wire:
        while header := wire.read(4):
            os.write(master, arm.answer(header + wire.read(header[3])))


serve(Arm())
