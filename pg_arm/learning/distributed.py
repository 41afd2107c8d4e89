"""Several processes that train one policy, as `torchrun` starts them. Alone, these do nothing."""

import contextlib
import datetime
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from torch import Tensor, distributed

from pg_arm_deploy.base.errors import PgArmError

TIMEOUT = datetime.timedelta(seconds=60)
Value = TypeVar("Value")


@contextlib.contextmanager
def joined() -> Iterator[None]:
    """Meet the other ranks, if `torchrun` says that there are any."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or distributed.is_initialized():
        yield
        return
    try:
        distributed.init_process_group("gloo", timeout=TIMEOUT)
    except (RuntimeError, ValueError) as error:
        raise PgArmError(
            f"The ranks could not meet: {str(error).splitlines()[0]}\nCheck torchrun's address, "
            "and set GLOO_SOCKET_IFNAME to the network interface that reaches the other machines."
        ) from None
    try:
        yield
    finally:
        distributed.destroy_process_group()


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def all_reduce_mean(values: Tensor) -> Tensor:
    """The mean over the ranks, in place."""
    if count() > 1:
        with _connection():
            distributed.all_reduce(values)
        values /= count()
    return values


def all_gather(value: Value) -> list[Value]:
    values: list[Any] = count() * [value]
    if count() > 1:
        with _connection():
            distributed.all_gather_object(values, value)
    return values


def broadcast(find: Callable[[], Value]) -> Value:
    """What rank 0 finds. Only that one needs the run's folder and the robot's files."""
    return all_gather(find() if rank() == 0 else None)[0]  # type: ignore[return-value]


@contextlib.contextmanager
def _connection() -> Iterator[None]:
    try:
        yield
    except RuntimeError:
        raise PgArmError(
            "Another rank has ended, or has not answered for a minute. "
            "Start all of them again with --resume."
        ) from None
