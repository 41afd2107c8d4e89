"""An arm in a process of its own, on a loopback socket, and a driver for it.

    python examples/loopback_arm.py RUN         # prints its port
    cd examples && pg-arm-deploy run RUN --goal 0.4 0 0.3 \\
        --driver loopback_arm:Driver --driver-args port=PORT

It needs the runtime alone. The arm is a model: a lagging servo for each joint, stepped by its own
clock, which it never shares. So it reports a reading's age, and the driver dates it.
"""

import json
import socket
import sys
import time

import numpy as np

from pg_arm_deploy import Controller, Reading

HOST = "127.0.0.1"
ARM_PERIOD, SERVO_LAG = 0.002, 0.04  # s


class Driver:
    def __init__(self, port: int) -> None:
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.connect((HOST, port))
        self._socket.settimeout(1.0)
        self.joint_names = self._ask()["joint_names"]

    def start(self, hz: float) -> None:
        self._period = 1 / hz

    def read(self) -> Reading:
        answer = self._ask()
        return Reading(answer["position"], answer["asked"] - answer["age"])

    def send(self, target: np.ndarray) -> None:
        self._socket.send(json.dumps({"target": target.tolist(), "within": self._period}).encode())

    def close(self) -> None:
        self._socket.close()

    def _ask(self) -> dict:
        self._socket.send(json.dumps({"asked": time.monotonic()}).encode())
        return json.loads(self._socket.recv(65536))


def serve(controller: Controller) -> None:
    position = setpoint = target = controller.home
    stepped = due = time.perf_counter()
    with socket.socket(type=socket.SOCK_DGRAM) as port:
        port.bind((HOST, 0))
        print(port.getsockname()[1], flush=True)
        while True:
            while stepped + ARM_PERIOD <= time.perf_counter():
                setpoint = setpoint + (target - setpoint) / max((due - stepped) / ARM_PERIOD, 1)
                position = position + (setpoint - position) * ARM_PERIOD / SERVO_LAG
                stepped += ARM_PERIOD
            port.settimeout(max(stepped + ARM_PERIOD - time.perf_counter(), 1e-5))
            try:
                text, sender = port.recvfrom(65536)
            except TimeoutError:
                continue
            message, now = json.loads(text), time.perf_counter()
            if "target" in message:
                target, due = np.array(message["target"]), now + message["within"]
            else:
                state = {"joint_names": controller.joint_names, "position": position.tolist()}
                port.sendto(json.dumps(message | state | {"age": now - stepped}).encode(), sender)


if __name__ == "__main__":
    serve(Controller(sys.argv[1]))
