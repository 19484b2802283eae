"""How the numba kernels are compiled: on first use, and kept on disk.

Kernels allocate nothing. That lets numba drop reference counting, which would cost more than a small call itself.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """With IEEE arithmetic in the order written."""
    return cast(Function, numba.njit(fastmath=False, **_OPTIONS)(function))


def vector_kernel(function: Function) -> Function:
    """Sums and maxima may be reordered into vector lanes, in the same way on every call. No value may be NaN."""
    return cast(Function, numba.njit(fastmath={"reassoc", "contract", "nsz", "nnan"}, **_OPTIONS)(function))
