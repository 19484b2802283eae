"""Users' arrays to checked tensors, and the device that they go to."""

import functools
import math
import warnings
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.errors import UserError

Rows: TypeAlias = NDArray[Any] | torch.Tensor
Indices: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Reals: TypeAlias = NDArray[np.floating[Any]]


def choose_device(device: str | torch.device) -> torch.device:
    """The named device, where `auto` is CUDA if there is a GPU that this build of torch can use."""
    if device == "auto":
        device = _best_device()
    kind, _, number = str(device).partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdecimal():
        raise UserError(f"Unknown device {str(device)!r}; use auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise UserError(f"PyTorch finds no device {str(device)!r} on this machine; use cpu or auto.")
    return torch.device(device)


@functools.cache
def _best_device() -> str:
    faults = []
    for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
        try:
            torch.ones(2, device=f"cuda:{index}").sum().item()  # torch also lists cards that it has no code for
            return f"cuda:{index}" if index else "cuda"
        except RuntimeError as error:
            faults.append(str(error).partition("\n")[0])
    if faults:
        warnings.warn(f"torch {torch.__version__} cannot use the GPU ({faults[0]}); running on the CPU.", stacklevel=3)
    return "cpu"


def as_rows(rows: Rows, name: str, dtype: torch.dtype | None = None) -> torch.Tensor:
    """A contiguous, finite matrix, which may share the caller's memory and so must not be written to.

    Without a `dtype`, narrower floats become float32, and float64 and integers become float64: no value changes.
    """
    tensor = rows.detach() if isinstance(rows, torch.Tensor) else _from_numpy(rows, name)
    if tensor.ndim != 2 or 0 in tensor.shape or tensor.is_complex():
        raise UserError(f"{name} must be a real matrix with at least one row and column, not {tuple(tensor.shape)}.")
    if dtype is None:
        dtype = torch.float32 if tensor.is_floating_point() and tensor.itemsize <= 4 else torch.float64
    tensor = tensor.to(dtype).contiguous()
    if not math.isfinite(largest_magnitude(tensor)):
        row = int((~tensor.isfinite().all(dim=1)).nonzero()[0])
        raise UserError(f"Row {row} of {name} holds a NaN or an infinite value; mend or drop that row.")
    return tensor


def comparable_rows(a: Rows, a_name: str, b: Rows, b_name: str) -> tuple[torch.Tensor, torch.Tensor]:
    """Two matrices of one width, type and device, each scaled so that their inner products keep their order
    and neither overflow nor vanish."""
    left, right = as_rows(a, a_name), as_rows(b, b_name)
    if left.shape[1] != right.shape[1]:
        raise UserError(
            f"{a_name} are {left.shape[1]} wide and {b_name} {right.shape[1]}; map them into one space first."
        )
    return of_one_kind(left, right)


def of_one_kind(left: torch.Tensor, right: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Both of moderate size, of one type, and on the GPU if either is."""
    device = left.device if left.is_cuda else right.device if right.is_cuda else torch.device("cpu")
    left, right = moderate(left.to(device)), moderate(right.to(device))
    dtype = torch.promote_types(left.dtype, right.dtype)
    return left.to(dtype), right.to(dtype)


def moderate(rows: torch.Tensor) -> torch.Tensor:
    """Very large or small rows times a power of two; in float64 if small values would vanish in float32."""
    exponent = math.frexp(largest_magnitude(rows))[1]
    if abs(exponent) <= 12:
        return rows
    if exponent > 0 and rows.dtype == torch.float32 and rows.abs()[rows != 0].min() < math.ldexp(1, exponent - 126):
        rows = rows.double()
    half = exponent // 2  # two steps, as the whole factor may not fit the type
    return rows * math.ldexp(1, -half) * math.ldexp(1, half - exponent)


def largest_magnitude(values: torch.Tensor) -> float:
    """NaN if there is one."""
    low, high = values.aminmax()
    return float(torch.maximum(-low, high))


def to_numpy(values: Rows) -> NDArray[Any]:
    return values.detach().cpu().numpy() if isinstance(values, torch.Tensor) else np.asarray(values)


def _from_numpy(rows: Rows, name: str) -> torch.Tensor:
    try:
        array = np.asarray(rows)
    except ValueError as error:
        raise UserError(f"The rows of {name} differ in length; give a matrix.") from error
    if array.dtype.kind not in "fiub":
        raise UserError(f"{name} must hold real numbers, not {array.dtype}.")
    narrow = array.dtype.kind == "f" and array.itemsize <= 4
    array = np.asarray(array, dtype=np.float32 if narrow else np.float64, order="C")
    if min(array.strides, default=0) < 0:  # a reversed axis of length one counts as contiguous
        array = array.copy()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # read-only memory maps are only read
        return torch.from_numpy(array)
