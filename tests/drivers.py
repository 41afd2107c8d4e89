"""Arms that record what they are sent, and can be made to misbehave."""

import time
from pathlib import Path

import numpy as np

from pg_arm_deploy import Reading
from pg_arm_deploy.drivers.limits import rate_limits
from pg_arm_envs.sim.driver import SimulatedDriver

GOAL, OTHER_GOAL = (-0.1, 0.3, 0.2), (-0.25, -0.1, 0.15)
FAULT_TICK = 8
RELEASED = Path(__file__).parent / "released" / "v1"


class Recorder(SimulatedDriver):
    """From FAULT_TICK on, passes its readings through `on_read`, and calls `on_send`."""

    def __init__(self, arm, on_read=lambda reading: reading, on_send=lambda count: None):
        super().__init__(arm)
        self.on_read, self.on_send, self.sent, self.times = on_read, on_send, [], []
        self.tries = self.halts = 0

    def read(self):
        return self.on_read(super().read()) if len(self.sent) >= FAULT_TICK else super().read()

    def send(self, target):
        if len(self.sent) >= FAULT_TICK:
            self.tries += 1
            self.on_send(self.tries)
        self.sent.append(target)
        self.times.append(time.monotonic())
        super().send(target)

    def halt(self):
        self.halts += 1


class ModelArm:
    """First-order servos, which each send steps by one period. `on_send` may change it.

    Attributes:
        jammed: Which joints cannot move.
        frozen: What it reads in place of its position, if anything.
    """

    def __init__(self, controller, start=None, delay=0.0, gain=0.1, play=0.0, sag=0.0, noise=0.0):
        self.joint_names, self.delay, self.gain = controller.joint_names, delay, gain
        self.position = self.first = np.array(controller.home if start is None else start, float)
        self.play, self.sag, self.noise, self.resolution = play, sag, noise, None
        self.jammed, self.frozen = np.zeros(len(self.position), bool), None
        self.sent, self.halts, self.on_send = [], 0, lambda count: None
        self.rng = np.random.default_rng(0)

    def start(self, hz):
        self.hz = hz

    def read(self):
        position = self.position + self.noise * self.rng.standard_normal(len(self.position))
        if self.resolution:
            position = self.resolution * np.round(position / self.resolution)
        return Reading(position if self.frozen is None else self.frozen, time.monotonic())

    def send(self, target):
        self.sent.append(target)
        late = len(self.sent) - 1 - round(self.delay * self.hz)
        error = (self.sent[late] if late >= 0 else self.first) - self.sag - self.position
        error -= np.clip(error, -self.play / 2, self.play / 2)
        share = 1 - (1 - self.gain) ** (240 / self.hz)
        self.position = self.position + share * error * ~self.jammed
        self.on_send(len(self.sent))

    def halt(self):
        self.halts += 1


def limit_shares(controller, start, sent, hz):
    """The peak velocity, acceleration and jerk from rest to rest, as shares of their limits."""
    path = np.array([*3 * [start], *sent, *3 * [sent[-1]]], float)
    peaks = [np.abs(np.diff(path, n, axis=0)).max(axis=0) * hz**n for n in (1, 2, 3)]
    return (peaks / rate_limits(controller)).max(axis=1)


def fail(*_):
    raise ConnectionError("cable pulled")
