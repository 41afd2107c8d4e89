"""The SO-101's driver. A thread of its own works the bus, so no call waits for a servo."""

import threading
import time
from pathlib import Path

import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.checks import require
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.drivers.hardware import FIRST_RUN_SPEED, Link
from pg_arm_deploy.drivers.protocol import JointLimits, Reading
from pg_arm_deploy.drivers.so101.calibration import GRIPPER, JOINTS, RADIANS_PER_COUNT, Calibration
from pg_arm_deploy.drivers.so101.servos import Servos
from pg_arm_deploy.loop.rate import Rate

BUS_HZ = 100  # A write and a read take about 4 ms.
TOP_SPEED = 4.7  # rad/s: 45 turns a minute, unloaded
MAX_SAG = 65  # counts, 0.1 rad. A servo further from its goal is not holding it but jammed.
SETTLING_SECONDS = 0.3  # for an arm to sink onto its servos once they are on
FADING_DISTANCE = 0.3  # rad; over less, fading MAX_SAG would distort the motion


class So101:
    """Torque comes on at `start`, and stays on after `close`, so that the arm does not drop.

    Args:
        port: The bus adapter's serial port, such as /dev/ttyACM0.
        calibration: The JSON file that lerobot-calibrate wrote for this arm.
        signs: -1 for each joint that turns against the URDF's axis.
        zeros: Each joint's angle in the URDF at the middle of its calibrated range [rad].
        release: Switch the torque off at `close`. The arm then falls unless it is held.
    """

    joint_names = JOINTS
    default_speed, servo_hz, resolution = FIRST_RUN_SPEED, BUS_HZ, RADIANS_PER_COUNT

    def __init__(
        self,
        port: str,
        calibration: str,
        signs: tuple[int, ...] = (1, 1, 1, 1, 1),
        zeros: tuple[float, ...] = (0, 0, 0, 0, 0),
        release: bool = False,
    ) -> None:
        self._calibration = Calibration(Path(calibration).expanduser(), signs, zeros)
        ranges = zip(JOINTS, self._calibration.angle_ranges.tolist(), strict=True)
        self.limits = {name: JointLimits(low, high, TOP_SPEED) for name, (low, high) in ranges}
        self._servos, self._release = Servos(port, self._calibration.motors), release
        self._link, self._bus_lock = Link("The arm"), threading.Lock()
        self._goals: dict[str, int] = {}
        self._start: Array | None = None
        self._note_states()
        self._is_closing = False
        self._thread = threading.Thread(target=self._work_bus, name="pg_arm so101", daemon=True)
        self._thread.start()

    def start(self, hz: float) -> None:
        with self._bus_lock:
            self._link.require()
            self._servos.refresh()
            if alarm := self._servos.alarm():
                raise PgArmError(alarm)
            goals = {}
            for name, state in self._servos.states.items():
                # A new goal at the sagged position would let a held joint sink, or a part fall.
                is_near = abs(state.goal - state.position) <= MAX_SAG or name == GRIPPER
                goals[name] = state.goal if state.is_on and is_near else state.position
            self._servos.switch_on(goals)
            self._servos.refresh()
            self._note_states()
            self._goals, self._start, self._sag_share = goals, None, 1.0
            self._link.watch()
        time.sleep(SETTLING_SECONDS)

    def read(self) -> Reading:
        return self._link.read()

    def send(self, target: Array) -> None:
        """A run begins at the readings, which sag below the goals that hold the arm there. That
        difference is added, so that the arm does not sink, and fades as the targets move away."""
        self._link.require()
        if self._start is None:
            held = self._calibration.angles(np.array([self._goals[name] for name in JOINTS]))
            self._start, self._sag = target, held - self._link.reading.position
        faded = np.abs(target - self._start).max() / FADING_DISTANCE
        self._sag_share = min(self._sag_share, max(1 - faded, 0))
        self._aim(target + self._sag_share * self._sag)

    def gripper(self, opening: float) -> None:
        require(0 <= opening <= 1, "The gripper's opening", opening, "from 0 to 1")
        self._link.require()
        self._goals[GRIPPER] = self._calibration.gripper_count(opening)

    def halt(self) -> None:
        if self._goals and not self._link.loss():
            self._aim(np.asarray(self._link.reading.position))

    def close(self) -> None:
        self._is_closing = True
        self._thread.join()
        self._servos.close()

    def _aim(self, angles: Array) -> None:
        self._goals.update(zip(JOINTS, self._calibration.counts(angles).tolist(), strict=True))

    def _work_bus(self) -> None:
        rate = Rate(BUS_HZ)
        try:
            while not self._is_closing:
                self._exchange()
                rate.wait()
            self._exchange()  # The last target may be newer than the last exchange.
            if self._release:
                self._servos.switch_off()
        except Exception as error:  # pyserial and termios share no narrower base.
            self._link.lose(f"The serial port failed: {error}. Check the USB cable.")

    def _exchange(self) -> None:
        with self._bus_lock:
            answered = self._servos.poll()
            self._note_states()
            if not self._link.loss():  # A servo that did not answer may be starting up again.
                self._servos.aim(
                    {name: self._goals[name] for name in answered if name in self._goals}
                )

    def _note_states(self) -> None:
        """A reading is as old as its oldest joint."""
        states = self._servos.states
        oldest = min(states, key=lambda name: states[name].time)
        is_alone = states[oldest].time < max(state.time for state in states.values())
        self._link.source = f"The servo of '{oldest}'" if is_alone else "The arm"
        angles = self._calibration.angles(np.array([states[name].position for name in JOINTS]))
        self._link.hear(Reading(angles, states[oldest].time, self._servos.alarm()))
        for name in self._goals:
            if not states[name].is_on:  # A goal would switch it on again, wherever it has fallen.
                self._link.lose(f"The servo of '{name}' switched its torque off. Check the power.")
