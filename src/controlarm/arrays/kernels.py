"""How the numba kernels are compiled: on first use, and kept on disk where there is a place to write.

Kernels allocate nothing. That lets numba drop reference counting, which would cost more than a small call itself.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """With IEEE arithmetic in the order written."""
    return _compiled(function, False)


def vector_kernel(function: Function) -> Function:
    """Sums and maxima may be reordered into vector lanes, in the same way on every call. No value may be NaN."""
    return _compiled(function, {"reassoc", "contract", "nsz", "nnan"})


def _compiled(function: Function, fastmath: bool | set[str]) -> Function:
    compiled = numba.njit(fastmath=fastmath, **_OPTIONS)(function)
    with suppress(RuntimeError):  # a read-only install with no writable home compiles in each process
        compiled.enable_caching()
    return cast(Function, compiled)
