"""The FR3's driver.

The robot stops at any position command that is late or rough, and Python cannot promise one every
millisecond. So franky's own thread closes a joint impedance loop at 1 kHz,
τ = K·(q_target − q) + D·(q̇_target − q̇), and Python only moves the target.
"""

import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import franky
import numpy as np

from pg_arm_deploy.base.arrays import Array
from pg_arm_deploy.base.errors import PgArmError
from pg_arm_deploy.drivers.franka.hand import Hand
from pg_arm_deploy.drivers.franka.limits import JOINTS, read_limits
from pg_arm_deploy.drivers.hardware import FIRST_RUN_SPEED, Link
from pg_arm_deploy.drivers.protocol import Reading
from pg_arm_deploy.loop.rate import Rate

SERVO_HZ = 200
POLL_HZ = 100
# In N·m/rad and N·m·s/rad. So stiff that each joint's friction leaves it at most 3 mrad short.
STIFFNESS = np.array([600.0, 600, 600, 600, 250, 250, 150])
DAMPING = np.array([50.0, 50, 50, 50, 30, 25, 15])
MAX_TORQUE_STEP = 0.9  # N·m a millisecond; the robot raises a reflex at 1
TARGET_LIFE = (
    0.03  # s by which the next target may be late before the last one's velocity is dropped
)
STOP_SECONDS = 3.0  # franky gives up braking after two


class Franka:
    """
    Args:
        host: The address of the robot's control box.
        prefix: What comes before joint1 to joint7 in the policy's joint names.
        hand: Whether a Franka Hand is mounted.
        grip_force: With which the hand grasps [N].
        realtime: Refuse to run without a real-time kernel and the right to use it.
        recover: Clear a reflex that an earlier run left.
    """

    default_speed, servo_hz = FIRST_RUN_SPEED, SERVO_HZ

    def __init__(
        self,
        host: str,
        prefix: str = "fr3_",
        hand: bool = True,
        grip_force: float = 20.0,
        realtime: bool = True,
        recover: bool = False,
    ) -> None:
        self.joint_names = [f"{prefix}joint{number + 1}" for number in range(JOINTS)]
        # libfranka gives real-time priority to the thread that connects, and to all that it starts.
        # That must be franky's 1 kHz thread alone, which the policy would otherwise hold up.
        self._realtime_thread = ThreadPoolExecutor(1, "pg_arm franka")
        self._robot = self._realtime_thread.submit(_connect, host, realtime, recover).result()
        self.limits = dict(zip(self.joint_names, read_limits(self._robot.model_urdf), strict=True))
        self._link, self._robot_time = Link("The robot"), -1
        self._hand = Hand(host, grip_force, self._note_fault) if hand else None
        if self._hand:
            self.gripper = self._hand.move
        self._motion: franky.JointImpedanceTrackingMotion | None = None
        self._target_lock, self._is_closing = threading.Lock(), False
        self._poll()
        self._thread = threading.Thread(target=self._watch, name="pg_arm franka", daemon=True)
        self._thread.start()

    def start(self, hz: float) -> None:
        if fault := self.read().fault:
            raise PgArmError(fault)
        motion = franky.JointImpedanceTrackingMotion(
            STIFFNESS, DAMPING, max_delta_tau=MAX_TORQUE_STEP
        )
        self._hz, self._target, self._expiry = hz, self._robot.current_joint_positions, np.inf
        motion.set_reference(franky.JointReference(self._target))
        self._realtime_thread.submit(self._robot.move, motion, asynchronous=True).result()
        self._motion = motion
        self._link.watch()

    def read(self) -> Reading:
        return self._link.read()

    def send(self, target: Array) -> None:
        self._link.require()
        self._aim(target, (target - self._target) * self._hz)

    def halt(self) -> None:
        if self._motion and not self._link.loss():
            self._aim(np.asarray(self._link.reading.position), np.zeros(JOINTS))

    def close(self) -> None:
        """Hands the arm back to the robot's own controller, which holds it."""
        self._is_closing = True
        self._thread.join()
        with contextlib.suppress(Exception):  # The run's report has the cause already.
            if self._robot.is_in_control:
                self._robot.move(franky.TorqueStopMotion(), asynchronous=True)
                self._robot.join_motion(0 if self._link.loss() else STOP_SECONDS)
        if self._hand:
            self._hand.close()
        self._realtime_thread.shutdown()

    def _aim(self, target: Array, velocity: Array) -> None:
        assert self._motion
        with self._target_lock:
            self._target, self._expiry = target, time.monotonic() + 1 / self._hz + TARGET_LIFE
            self._motion.set_reference(franky.JointReference(target, velocity))

    def _watch(self) -> None:
        rate = Rate(POLL_HZ)
        while not self._is_closing:
            try:
                if not self._link.loss():  # franky would block every thread, waiting for a state.
                    self._poll()
            except Exception as error:  # franky's errors share no narrower base.
                self._link.lose(f"The robot stopped: {str(error).splitlines()[0]}")
            self._drop_old_velocity()
            rate.wait()

    def _drop_old_velocity(self) -> None:
        """Left in place, it would hold the arm D·q̇/K beyond the last target."""
        with self._target_lock:
            if self._motion and time.monotonic() > self._expiry:
                self._motion.set_reference(franky.JointReference(self._target))

    def _poll(self) -> None:
        if self._motion and not self._robot.is_in_control:
            self._robot.join_motion()  # It raises what ended the motion.
            self._link.lose("The robot ended the motion.")
        state = self._robot.state
        if state.time.to_msec() != self._robot_time:  # Else it is the last state, repeated.
            self._robot_time = state.time.to_msec()
            self._link.hear(Reading(state.q, time.monotonic(), _fault_of(state)))

    def _note_fault(self, fault: str) -> None:
        self._link.hear(self._link.reading._replace(fault=fault))


def _connect(host: str, realtime: bool, recover: bool) -> franky.Robot:
    config = franky.RealtimeConfig.Enforce if realtime else franky.RealtimeConfig.Ignore
    try:
        robot = franky.Robot(host, realtime_config=config)
    except franky.NetworkException as error:
        hint = "Check the address, and that FCI is activated in Desk."
        raise PgArmError(f"Cannot connect to {host} ({error}). {hint}") from None
    except franky.RealtimeException as error:
        hint = "With realtime=false it runs without, and stops whenever the computer is late."
        raise PgArmError(f"{error} {hint}") from None
    if recover:
        robot.recover_from_errors()
    return robot


def _fault_of(state: franky.RobotState) -> str | None:
    if state.robot_mode in (franky.RobotMode.Idle, franky.RobotMode.Move):
        return None
    if state.robot_mode == franky.RobotMode.Reflex:
        return f"The robot is in a reflex: {state.current_errors}. Clear it with recover=true."
    return f"The robot is in the mode {state.robot_mode.name}. Unlock it, and release its stop."
