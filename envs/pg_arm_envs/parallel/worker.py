"""A process that holds objects, and calls their methods.

It is a plain subprocess, so a user's script needs no `__main__` guard, and it ends when its input
closes, so it never outlives its parent, even a killed one. No library's pool does both:
`multiprocessing` runs the script again or forks its threads, and loky's workers outlive a kill.
"""

import contextlib
import operator
import os
import pickle
import subprocess
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import IO, Any, TypeVar

import cloudpickle  # type: ignore[import-untyped]

from pg_arm_deploy.base.errors import PgArmError

Arguments = Sequence[tuple[Any, ...]]  # a tuple for each member
Result = TypeVar("Result")
# Collecting garbage less often saves a fifth of the time that imports take.
SERVE = f"import gc; gc.set_threshold(100_000); import {__name__} as worker; worker.serve()"
_idle: "list[Worker] | None" = None  # None outside `reusing_workers`


@contextlib.contextmanager
def reusing_workers() -> Iterator[None]:
    """Within it, a worker that is done serves the next job, which saves a second of imports."""
    global _idle
    _idle = idle = list[Worker]()
    try:
        yield
    finally:
        _idle = None
        for worker in idle:
            worker.end()


def meanwhile(function: Callable[..., Result], *arguments: Any) -> Callable[[], Result]:
    """What gives the function's result. Where workers are reused, one begins on it at once."""
    if _idle is None:
        return partial(function, *arguments)
    worker = Worker.holding(partial, [(function, *arguments)])
    worker.ask(operator.call, [()])

    def result() -> Result:
        with contextlib.closing(worker):
            return worker.answer()[0]

    return result


class Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", SERVE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )
        self.end = weakref.finalize(self, _end, self._process)
        self._owes_answer = False

    @staticmethod
    def holding(make: Callable[..., Any], arguments: Arguments) -> "Worker":
        """One with a member made from each of `arguments`. These may be classes of a script."""
        worker = _idle.pop() if _idle else Worker()
        worker._send(None, cloudpickle.dumps((make, arguments)))
        return worker

    def ask(self, method: Callable[..., Any], arguments: Arguments) -> None:
        if self._owes_answer:  # The last call was cut short, by an error or by Ctrl-C.
            self._receive()
        self._send(method, arguments)
        self._owes_answer = True

    def answer(self) -> list[Any]:
        if isinstance(reply := self._receive(), Exception):
            raise reply
        return list(reply)

    def close(self) -> None:
        """Call it once, as the worker may then be another's."""
        if _idle is None or self._owes_answer or not self.end.alive:
            self.end()
        else:
            self._send(None, cloudpickle.dumps((None, [])))
            _idle.append(self)

    def _send(self, *message: Any) -> None:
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
    """A request without a method replaces the members, and gets no answer."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    members: Any = []
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), replies:
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            if method is None:
                members = _attempted(_replaced, members, arguments)
            elif isinstance(members, Exception):
                _write(replies, members)
            else:
                _write(replies, _attempted(called, members, method, arguments))


def called(members: Sequence[Any], method: Callable[..., Any], arguments: Arguments) -> list[Any]:
    return [method(member, *each) for member, each in zip(members, arguments, strict=True)]


def _replaced(members: list[Any] | Exception, recipe: bytes) -> list[Any]:
    for member in members if isinstance(members, list) else ():
        if hasattr(member, "close"):
            member.close()
    make, arguments = pickle.loads(recipe)
    return [make(*each) for each in arguments]


def _attempted(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        return error


def _write(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.communicate()
