"""One side of a fit: its rows, centred and of unit length."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import torch

from controlarm.arrays.kernels import vector_kernel
from controlarm.arrays.rows import Floats, Rows, as_rows, choose_device
from controlarm.arrays.threads import over_rows
from controlarm.errors import UserError


@dataclass(frozen=True, eq=False)
class Side:
    """Prepared rows. Fits that are given the same `Side` share its k-means runs, with no change to their results."""

    rows: torch.Tensor
    host_rows: Floats  # the same memory as `rows` on the CPU
    mean: Floats
    centers: dict[Hashable, list[Floats]] = field(default_factory=dict, repr=False)


def prepare(rows: Rows, device: str | torch.device = "cpu", name: str = "rows") -> Side:
    """Subtract the mean of these rows and scale each to unit length. `name` is for error messages."""
    target = choose_device(device)
    checked = as_rows(rows, name, torch.float32).cpu().numpy()
    mean = checked.mean(axis=0, dtype=np.float64).astype(np.float32)
    unit = _centred_unit_rows(checked, mean)
    if not unit.any() and ((exact := as_rows(rows, name, torch.float64)) != exact[0]).any():
        raise UserError(f"The rows of {name} differ by less than float32 can hold; centre and scale them first.")
    return Side(torch.from_numpy(unit).to(target), unit, mean)


def normalise(rows: Rows, name: str, mean: Floats, device: str | torch.device) -> torch.Tensor:
    """New rows, treated as the training rows with this mean were. Identical rows stay identical."""
    target = choose_device(device)
    checked = as_rows(rows, name, torch.float32).cpu().numpy()
    if checked.shape[1] != len(mean):
        raise UserError(f"{name} is {checked.shape[1]} wide, but the map was fitted on rows {len(mean)} wide.")
    return torch.from_numpy(_centred_unit_rows(checked, np.array(mean, np.float32))).to(target)


def _centred_unit_rows(rows: Floats, mean: Floats) -> Floats:
    unit = np.empty_like(rows)
    over_rows(lambda start, stop: _centre_and_scale(rows[start:stop], mean, unit[start:stop]), len(rows))
    return unit


@vector_kernel
def _centre_and_scale(rows: Floats, mean: Floats, unit: Floats) -> None:
    """A row that equals the mean has no direction and stays zero."""
    for i in range(len(rows)):
        square = 0.0
        for k in range(len(mean)):
            difference = np.float64(rows[i, k]) - np.float64(mean[k])
            square += difference * difference
        scale = 1 / np.sqrt(square) if square > 0 else 0.0
        for k in range(len(mean)):
            unit[i, k] = (np.float64(rows[i, k]) - np.float64(mean[k])) * scale
