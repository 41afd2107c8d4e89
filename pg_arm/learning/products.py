"""Choosing the library that multiplies a network's matrices."""

import contextlib
import functools
from collections.abc import Iterator, Sequence

import torch

MIN_WIDTH = 128  # of a layer; for narrower ones, calling oneDNN costs more than it saves


def quick_products(hidden: Sequence[int]) -> contextlib.AbstractContextManager[None]:
    """torch's default, MKL, leaves AVX-512 unused on AMD's processors, where oneDNN is twice as
    quick. Allowing a lower precision is the way to ask for oneDNN, so it is allowed only on a
    processor that makes no use of it."""
    is_quicker = max(hidden, default=0) >= MIN_WIDTH and _keeps_precision()
    return _precision("medium") if is_quicker else contextlib.nullcontext()


@functools.cache
def _keeps_precision() -> bool:
    values = torch.linspace(1, 2, MIN_WIDTH**2).reshape(MIN_WIDTH, -1)
    with _precision("medium"):
        return torch.equal(values @ torch.eye(MIN_WIDTH), values)


@contextlib.contextmanager
def _precision(precision: str) -> Iterator[None]:
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision(precision)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)
