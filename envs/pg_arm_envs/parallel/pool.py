"""Objects that are spread over this process and its workers, and called together.

A worker is a plain subprocess, so a user's script needs no `__main__` guard, and it ends when its
input closes, so it never outlives its parent, even a killed one. No library's pool does both:
`multiprocessing` runs the script again or forks its threads, and loky's workers outlive a kill.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import weakref
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import IO, Any, Generic, TypeVar

import cloudpickle  # type: ignore[import-untyped]

from pg_arm_deploy.base.errors import PgArmError

Member = TypeVar("Member")
Arguments = Sequence[tuple[Any, ...]]  # a tuple for each member


class WorkerPool(Generic[Member]):
    """A member made from each of `arguments`, in at most `processes`, counting this one.

    Attributes:
        own: The members in this process, which are the last ones.
    """

    def __init__(self, make: Callable[..., Member], arguments: Arguments, processes: int) -> None:
        *self._shares, self._own_share = even_slices(len(arguments), processes)
        self._workers = [Worker(make, arguments[share]) for share in self._shares]
        self.own = [make(*each) for each in arguments[self._own_share]]

    def call(self, method: Callable[..., Any], arguments: Arguments) -> list[Any]:
        """What each member's `method` returns. It and its arguments must pickle."""
        for worker, share in zip(self._workers, self._shares, strict=True):
            worker.ask(method, arguments[share])
        own = _called(self.own, method, arguments[self._own_share])
        return [*(result for worker in self._workers for result in worker.answer()), *own]

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        for member in self.own:
            member.close()  # type: ignore[attr-defined]


def even_slices(count: int, parts: int) -> list[slice]:
    """Up to `parts` slices that share out `count` things; none is empty."""
    parts = min(parts, count)
    return [slice(*ends) for ends in pairwise(count * i // parts for i in range(parts + 1))]


class Worker:
    """A process that holds a member for each of `arguments`. These may be classes of a script."""

    def __init__(self, make: Callable[..., Any], arguments: Arguments) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as pool; pool.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )
        self.close = weakref.finalize(self, _end, self._process)
        self._owes_answer = False
        self._send(cloudpickle.dumps((make, arguments)))

    def ask(self, method: Callable[..., Any], arguments: Arguments) -> None:
        if self._owes_answer:  # The last call was cut short, by an error or by Ctrl-C.
            self._receive()
        self._send(pickle.dumps((method, arguments), pickle.HIGHEST_PROTOCOL))
        self._owes_answer = True

    def answer(self) -> list[Any]:
        if isinstance(reply := self._receive(), Exception):
            raise reply
        return list(reply)

    def _send(self, message: bytes) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # The missing answer will say so.
            _write(self._process.stdin, message)

    def _receive(self) -> Any:
        assert self._process.stdout
        try:
            reply = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            self._process.kill()
            status = self._process.wait()
            raise PgArmError(f"A worker ended, with status {status}.") from None
        self._owes_answer = False
        return reply


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), replies:
        make, arguments = pickle.load(sys.stdin.buffer)
        members = [make(*each) for each in arguments]
        while True:
            request = pickle.load(sys.stdin.buffer)
            try:
                reply: object = _called(members, *request)
            except Exception as error:
                reply = error
            _write(replies, pickle.dumps(reply, pickle.HIGHEST_PROTOCOL))


def _called(members: Sequence[Any], method: Callable[..., Any], arguments: Arguments) -> list[Any]:
    return [method(member, *each) for member, each in zip(members, arguments, strict=True)]


def _write(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.communicate()
