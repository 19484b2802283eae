"""Correction for testing several hypotheses."""

from typing import Any

import numpy as np

from controlarm.errors import UserError
from controlarm.stats.arrays import Doubles, finite_floats


def holm(p_values: Any) -> Doubles:
    """Holm's step-down adjusted p-values, in the order given.

    The i-th smallest of n is multiplied by n - i + 1, then raised to the one before it and capped at 1.
    """
    raw = finite_floats(p_values, "p_values")
    if raw.ndim != 1 or ((raw < 0) | (raw > 1)).any():
        raise UserError("p_values must be a flat list of numbers from 0 to 1")
    order = np.argsort(raw)
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    return adjusted
