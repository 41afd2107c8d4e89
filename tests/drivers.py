"""A simulated arm that records what it is sent, and can be made to misbehave."""

import time

from pg_arm_envs.sim.driver import SimulatedDriver

GOAL = (-0.1, 0.3, 0.2)
FAULT_TICK = 8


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


def fail(*_):
    raise ConnectionError("cable pulled")
