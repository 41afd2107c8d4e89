"""Keeping NumPy on one core."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy  # noqa: F401 (loads the BLAS that is to be found)
from threadpoolctl import ThreadpoolController

Given = ParamSpec("Given")
Returned = TypeVar("Returned")
_BLAS = ThreadpoolController().select(user_api="blas")


def one_blas_thread(method: Callable[Given, Returned]) -> Callable[Given, Returned]:
    """After a small product, BLAS's other threads would spin on the cores that the workers need."""

    @functools.wraps(method)
    def limited(*arguments: Given.args, **keywords: Given.kwargs) -> Returned:
        with _BLAS.limit(limits=1):
            return method(*arguments, **keywords)

    return limited
