"""Objects that are spread over this process and its workers, and called together."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Generic, TypeVar

from pg_arm_envs.parallel.worker import Arguments, Worker, called

Member = TypeVar("Member")


class WorkerPool(Generic[Member]):
    """A member made from each of `arguments`, in at most `processes`, counting this one.

    Attributes:
        own: The members in this process, which are the last ones.
    """

    def __init__(self, make: Callable[..., Member], arguments: Arguments, processes: int) -> None:
        *self._shares, self._own_share = even_slices(len(arguments), processes)
        self._workers = [Worker.holding(make, arguments[share]) for share in self._shares]
        self.own = [make(*each) for each in arguments[self._own_share]]

    def call(self, method: Callable[..., Any], arguments: Arguments) -> list[Any]:
        """What each member's `method` returns. It and its arguments must pickle."""
        for worker, share in zip(self._workers, self._shares, strict=True):
            worker.ask(method, arguments[share])
        own = called(self.own, method, arguments[self._own_share])
        return [*(result for worker in self._workers for result in worker.answer()), *own]

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()
        for member in self.own:
            member.close()  # type: ignore[attr-defined]


def even_slices(count: int, parts: int) -> list[slice]:
    """Up to `parts` slices that share out `count` things; none is empty."""
    parts = min(parts, count)
    return [slice(*ends) for ends in pairwise(count * i // parts for i in range(parts + 1))]
