"""franka-sim on 127.0.0.1, with its reflexes on."""

import logging
import threading
import time

import numpy as np
from console import open_console, settings
from franka_sim import FrankaSimServer
from franka_sim.franka_protocol import RobotMode
from franka_sim.mujoco_franka_sim import MujocoFrankaSim

PART_WIDTH = 0.02  # m
PATIENCE = 0.05  # s
MAX_STEPS, MAX_OWED = 3, 100  # of 1 ms, for one state and in all, to keep up with the clock


class Physics(MujocoFrankaSim):
    """It steps when a state is to be sent, so no load can put a long delay into the torque loop.

    Unless the setting `strict` is given, it also waits for an answer that is late. The reflex on
    lost packets would otherwise judge the test's computer, which has no real-time kernel.
    """

    def __init__(self):
        super().__init__(model_path=settings["model"])
        self.push, self.mode, self.publisher = np.zeros(7), {}, None
        self.owed, self.time, self.stepping = 0, time.monotonic(), threading.Lock()

    def run_simulation(self):
        open_console(self)
        while self.running:
            if not self.publisher:
                self.catch_up(MAX_OWED)
            time.sleep(0.01)

    def get_robot_state(self):
        if threading.current_thread() is not self.publisher:
            return super().get_robot_state()
        deadline = time.monotonic() + (0 if settings.get("strict") else PATIENCE)
        while server.comm.awaiting_answer and time.monotonic() < deadline:
            time.sleep(1e-4)
        self.catch_up(MAX_STEPS)
        mode, self.mode = self.mode, {}
        return super().get_robot_state() | mode

    def catch_up(self, most):
        with self.stepping:
            now = time.monotonic()
            self.owed = min(self.owed + (now - self.time) / self.dt, MAX_OWED)
            steps = int(np.clip(self.owed, 1, most))
            self.time, self.owed = now, max(self.owed - steps, 0)
            self.step(steps)

    def arm_control_torque(self):
        return super().arm_control_torque() + self.push

    def state(self):
        state, hand = server.robot_state.state, server.gripper_server.backend
        return {
            "position": super().get_robot_state()["q"].tolist(),
            "gripper": hand.width / hand.max_width,
            "errors": [f"reflex {number}" for number in np.flatnonzero(state["errors"])],
        }

    def set_mode(self, name):
        """As the next connection finds the robot. The simulator itself forgets between them."""
        self.mode = {"robot_mode": RobotMode[name].value}

    def fault(self):
        """A blow that spins the wrist past its speed limit."""
        self.push = 60 * np.eye(7)[6]
        while not any(server.robot_state.state["errors"]):
            time.sleep(1e-3)
        self.push = np.zeros(7)


class Server(FrankaSimServer):
    def start_robot_state_transmission(self, *client):
        self.physics_sim.publisher = threading.current_thread()
        super().start_robot_state_transmission(*client)
        self.physics_sim.publisher = None


logging.basicConfig(level=logging.ERROR)
server = Server(
    host="127.0.0.1",
    physics_sim=Physics(),
    gripper_object_width=PART_WIDTH,
    enforce_motion_limits=True,
    enforce_comm_constraints=True,
)
server.start()
