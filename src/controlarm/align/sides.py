"""One side of a fit: its rows, centred and of unit length."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch

from controlarm.arrays.kernels import aligned_empty, vector_kernel
from controlarm.arrays.rows import Floats, Indices, Reals, Rows, as_rows, choose_device, largest_magnitude
from controlarm.arrays.threads import over_rows
from controlarm.errors import UserError

RANGE = 1e100  # within which squares of differences neither overflow nor vanish in float64


@dataclass(frozen=True, eq=False)
class Side:
    """Prepared rows. Fits that are given the same `Side` share its k-means runs, with no change to their results."""

    rows: torch.Tensor
    host_rows: Floats  # the same memory as `rows` on the CPU
    mean: Reals
    centers: dict[Hashable, list[Floats]] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, eq=False)
class Bank:
    """A side as a fit reads it: `take` gives the prepared rows with these numbers, on the device."""

    size: int
    mean: Reals
    device: torch.device
    take: Callable[[Indices], torch.Tensor]
    centers: dict[Hashable, list[Floats]]


def open_bank(rows: Rows | Side, device: torch.device, name: str) -> Bank:
    """On a CPU, plain rows are prepared a batch at a time, to the same bytes, which saves holding a copy of them."""
    if not isinstance(rows, Side) and device.type == "cpu":
        checked = _checked(rows, name)
        mean = _mean(checked)
        return Bank(
            len(checked), mean, device, lambda ids: torch.from_numpy(_centred_unit_rows(checked, mean, ids)), {}
        )
    side = rows if isinstance(rows, Side) else prepare(rows, device, name)
    return Bank(len(side.rows), side.mean, device, partial(take_rows, side.rows.to(device)), side.centers)


def take_rows(rows: torch.Tensor, indices: Indices) -> torch.Tensor:
    if not rows.is_cpu:
        return rows[torch.from_numpy(indices).to(rows.device)]
    # NumPy asks for huge pages, which makes a fresh batch three times faster to fill. Only "raise" copies twice.
    values, taken = rows.numpy(), aligned_empty((len(indices), rows.shape[1]))
    over_rows(lambda i, j: values.take(indices[i:j], 0, taken[i:j], mode="clip"), len(indices))
    return torch.from_numpy(taken)


def prepare(rows: Rows, device: str | torch.device = "cpu", name: str = "rows") -> Side:
    """Subtract the mean of these rows and scale each to unit length. `name` is for error messages.

    Rows become float32 only after that, so a large common offset costs no digits.
    """
    target = choose_device(device)
    checked = _checked(rows, name)
    mean = _mean(checked)
    unit = _centred_unit_rows(checked, mean)
    return Side(torch.from_numpy(unit).to(target), unit, mean)


def normalise(rows: Rows, name: str, mean: Reals, device: str | torch.device) -> torch.Tensor:
    """New rows, treated as the training rows with this mean were. Identical rows stay identical."""
    target = choose_device(device)
    checked = _checked(rows, name)
    if checked.shape[1] != len(mean):
        raise UserError(f"{name} is {checked.shape[1]} wide, but the map was fitted on rows {len(mean)} wide.")
    return torch.from_numpy(_centred_unit_rows(checked, np.array(mean))).to(target)


def _checked(rows: Rows, name: str) -> Reals:
    tensor = as_rows(rows, name).cpu()
    if tensor.dtype == torch.float64 and (largest := largest_magnitude(tensor)) and not 1 / RANGE < largest < RANGE:
        raise UserError(f"The largest value in {name} is {largest:.0e}; scale it to between {1 / RANGE} and {RANGE}.")
    return tensor.numpy()


def _mean(rows: Reals) -> Reals:
    mean: Reals = rows.mean(axis=0, dtype=np.float64).astype(rows.dtype)
    if rows.dtype == np.float64:  # or the rounding of a constant column's mean would pass for a direction
        return mean.clip(rows.min(axis=0), rows.max(axis=0))
    return mean


def _centred_unit_rows(rows: Reals, mean: Reals, ids: Indices | None = None) -> Floats:
    chosen = np.arange(len(rows)) if ids is None else np.ascontiguousarray(ids)
    unit = aligned_empty((len(chosen), len(mean)))
    over_rows(lambda start, stop: _centre_and_scale(rows, chosen[start:stop], mean, unit[start:stop]), len(unit))
    return unit


@vector_kernel
def _centre_and_scale(rows: Reals, ids: Indices, mean: Reals, unit: Floats) -> None:
    """A row that equals the mean has no direction and stays zero."""
    for i in range(len(ids)):
        row, square = rows[ids[i]], 0.0
        for k in range(len(mean)):
            difference = np.float64(row[k]) - np.float64(mean[k])
            square += difference * difference
        scale = 1 / np.sqrt(square) if square > 0 else 0.0
        for k in range(len(mean)):
            unit[i, k] = (np.float64(row[k]) - np.float64(mean[k])) * scale
