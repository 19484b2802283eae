"""Lists, NumPy arrays and torch tensors as float64, without importing torch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from controlarm.errors import UserError

Doubles = NDArray[np.float64]


def as_floats(values: Any, name: str) -> Doubles:
    if hasattr(values, "detach"):
        values = values.detach().cpu().double().numpy()
    try:
        return np.ma.asarray(values, dtype=np.float64).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} must be numbers in rows of equal length ({error})") from error


def finite_floats(values: Any, name: str) -> Doubles:
    array = as_floats(values, name)
    if not np.isfinite(array).all():
        position = np.argwhere(~np.isfinite(array))[0].tolist()
        raise UserError(
            f"{name}{position} is {array[tuple(position)]}; supply every value, since leaving one out biases the result"
        )
    return array
