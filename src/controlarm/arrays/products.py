"""Matrices of inner products: in full precision, or quickly in 8 bits with a proven bound on the error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.arrays.kernels import aligned_empty, vector_kernel
from controlarm.arrays.rows import Floats, Indices
from controlarm.arrays.threads import over_rows
from controlarm.arrays.torch_private import int8_is_exact, int8_product, onednn_linear, processor_has

_TINY = 2.0**-50  # keeps steps and bounds, and their products, clear of underflow


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """Keep float32 products float32, whatever the caller has allowed PyTorch. Enter it before starting threads."""
    library: Any = torch.backends.cuda if device.type == "cuda" else torch.backends.mkldnn
    backend = library.matmul
    precision, backend.fp32_precision = backend.fp32_precision, "ieee"
    try:
        with torch.autocast(device.type, enabled=False):
            yield
    finally:
        backend.fp32_precision = precision


def inner_products(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """a b' in the precision of the inputs."""
    with full_precision(a.device):
        if a.is_cpu and a.dtype == torch.float32:
            return onednn_linear(
                a, b if b.T.is_contiguous() else b.contiguous()
            )  # other strides take 1000 times as long
        return a @ b.T


def worth_quantising(a: torch.Tensor, b: torch.Tensor) -> bool:
    """Whether 8-bit products would save time: about four times faster than float32, on processors made for them."""
    wide_enough = 128 <= a.shape[1] < 2**31 // 127**2  # and no sum can overflow
    suited = a.is_cpu and a.dtype == torch.float32 and wide_enough and min(len(a), len(b)) >= 1024
    return suited and processor_has("avx512_vnni") and int8_is_exact()


class Rounded(NamedTuple):
    """Rows rounded to `step * codes`.

    By Cauchy-Schwarz, the computed product of two rounded rows is within `a.error * b.length + a.length * b.error` of
    the true product, and of its float32 value.
    """

    codes: NDArray[Any]
    step: Floats
    error: Floats  # at least the distance between a row and its rounding
    length: Floats  # at least the length of both

    def take(self, rows: slice | Indices) -> "Rounded":
        return Rounded(self.codes[rows], self.step[rows], self.error[rows], self.length[rows])


def in_8_bits(rows: torch.Tensor, dimensions: slice = slice(None)) -> Rounded:
    values = rows.numpy()
    first, last, _ = dimensions.indices(values.shape[1])
    codes = aligned_empty((len(values), last - first), np.int8)
    step, error, length = np.empty((3, len(values)), np.float32)
    over_rows(lambda i, j: _round(values[i:j], first, codes[i:j], step[i:j], error[i:j], length[i:j]), len(values))
    length += error + _TINY
    return Rounded(codes, step, error + rounding_error(last - first) * length, length)


def in_32_bits(rows: torch.Tensor) -> Rounded:
    length = torch.linalg.vector_norm(rows, dim=1).float().numpy() + _TINY
    error = rounding_error(rows.shape[1]) / 2 * length  # each side's half
    return Rounded(rows.float().numpy(), np.ones_like(length), error, length)


def code_products(a: Rounded, b: Rounded, space: NDArray[np.int32]) -> NDArray[Any]:
    """The matrix of products of codes. For 8-bit codes it is exact, and is written into `space`."""
    left, right = torch.from_numpy(a.codes), torch.from_numpy(b.codes)
    if left.is_floating_point():
        return inner_products(left, right).numpy()
    out = space[: len(left) * len(right)].reshape(len(left), len(right))
    int8_product(left, right.T, torch.from_numpy(out))
    return out


def rounding_error(width: int) -> float:
    """The most that a float32 inner product of unit rows can be off, in any order of summation (Higham 2002, 3.1).

    The extra roundings cover the arithmetic that applies the bound.
    """
    roundings = (width + 16) * 2.0**-24
    return roundings * (1 + roundings) ** 4


@vector_kernel
def _round(rows: Floats, first: int, codes: NDArray[np.int8], step: Floats, error: Floats, length: Floats) -> None:
    for i in range(len(rows)):
        row, largest = rows[i, first : first + codes.shape[1]], np.int32(0)
        for k in range(len(row)):  # only a maximum of integers compiles to vector code, and these sort as the sizes do
            largest = max(largest, np.int32(np.float32(row[k]).view(np.int32) & 0x7FFFFFFF))
        step[i] = max(np.int32(largest).view(np.float32) / np.float32(127), np.float32(_TINY))
        unit, per_unit = np.float64(step[i]), np.float32(1) / step[i]
        missed = square = 0.0
        for k in range(len(row)):
            code = np.rint(row[k] * per_unit)
            codes[i, k] = np.int32(code)
            value = np.float64(row[k])
            missed += (value - code * unit) ** 2
            square += value * value
        error[i], length[i] = np.sqrt(missed), np.sqrt(square)
