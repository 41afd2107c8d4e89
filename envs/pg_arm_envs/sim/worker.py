"""A child process that simulates some of a fleet's worlds.

It is a plain subprocess, so a user's script needs no `__main__` guard, and it ends when its
input closes, so it never outlives its parent, even a killed one.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import weakref
from typing import IO, Any

from pg_arm_deploy.arrays import Array
from pg_arm_deploy.errors import PgArmError
from pg_arm_envs.arm import Arm
from pg_arm_envs.sim.world import Shard


class Worker:
    def __init__(self, arm: Arm, sizes: list[int]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )
        self.close = weakref.finalize(self, _end, self._process)
        self.send((arm, sizes))

    def send(self, message: object) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # The missing reply will say so.
            _write(self._process.stdin, message)

    def receive(self) -> list[Array]:
        assert self._process.stdout
        try:
            return list(pickle.load(self._process.stdout))
        except (EOFError, pickle.UnpicklingError):
            status = self._process.wait()
            raise PgArmError(f"A simulation worker ended, with status {status}.") from None


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        shard = Shard(*pickle.load(sys.stdin.buffer))
        while True:
            _write(replies, shard.tick(*pickle.load(sys.stdin.buffer)))


def _write(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.communicate()
