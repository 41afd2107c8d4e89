"""Keeping NumPy on one core."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy  # noqa: F401 (loads the BLAS that is to be found)
from threadpoolctl import ThreadpoolController

Given = ParamSpec("Given")
Returned = TypeVar("Returned")
_BLAS = ThreadpoolController().select(user_api="blas").lib_controllers


def one_blas_thread(method: Callable[Given, Returned]) -> Callable[Given, Returned]:
    """After a small product, BLAS's other threads would spin on the cores that the workers need."""

    @functools.wraps(method)
    def limited(*arguments: Given.args, **keywords: Given.kwargs) -> Returned:
        # By hand, as threadpoolctl's own context costs a twentieth of a single arm's step.
        before = [(each, threads) for each in _BLAS if (threads := each.get_num_threads()) != 1]
        for library, _ in before:
            library.set_num_threads(1)
        try:
            return method(*arguments, **keywords)
        finally:
            for library, threads in before:
                library.set_num_threads(threads)

    return limited
