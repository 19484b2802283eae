"""How the numba kernels are compiled: on first use, and kept on disk where there is a place to write.

Kernels allocate nothing. That lets numba drop reference counting, which would cost more than a small call itself.
"""

import functools
import hashlib
import inspect
import math
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, is_jitted
from numpy.typing import DTypeLike, NDArray

CACHE_LINE = 64  # bytes

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """With IEEE arithmetic in the order written."""
    return _compiled(function, False)


def vector_kernel(function: Function) -> Function:
    """Sums and maxima may be reordered into vector lanes, in the same way on every call. No value may be NaN."""
    return _compiled(function, {"reassoc", "contract", "nsz", "nnan"})


def _compiled(function: Function, fastmath: bool | set[str]) -> Function:
    function.__qualname__ += "_" + _sources_digest(function.__module__)  # names the file on disk
    compiled = numba.njit(fastmath=fastmath, **_OPTIONS)(function)
    with suppress(RuntimeError):  # a read-only install with no writable home compiles in each process
        compiled.enable_caching()
    return cast(Function, compiled)


@functools.cache
def _sources_digest(module: str) -> str:
    """Of a module and those whose kernels it imports. numba would not notice a change in the latter."""
    names = vars(sys.modules[module])
    others = {value.py_func.__module__ for value in names.values() if is_jitted(value)} - {module}
    parts = [inspect.getsource(sys.modules[module]), *map(_sources_digest, sorted(others))]
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:12]


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """`np.empty`, starting on a cache line. Otherwise each vector that a kernel loads would straddle two."""
    room = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % CACHE_LINE)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch_address(context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", [pointer], ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        )
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), number(0), number(2), number(1)])

    return numba.void(numba.uintp), emit


@kernel
def prefetch(values: NDArray[Any]) -> None:
    """Start bringing a run of memory into the cache, so that work goes on while it arrives."""
    for offset in range(0, len(values) * values.itemsize, CACHE_LINE):
        _prefetch_address(values.ctypes.data + np.uintp(offset))


@vector_kernel
def sortable(value: np.float32) -> np.int32:
    """An integer that sorts as the value does. Only a maximum of integers compiles to vector code."""
    return sign_flipped(np.float32(value).view(np.int32))


@vector_kernel
def sign_flipped(bits: np.int32) -> np.int32:
    """From a float's bits to `sortable`'s integer, or back."""
    return np.int32(bits ^ (bits >> 31) & 0x7FFFFFFF)
