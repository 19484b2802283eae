"""Known pairs: rows of x and y that are known to describe one item."""

import numpy as np
from numpy.typing import ArrayLike

from controlarm.arrays.rows import Indices, Rows, to_numpy
from controlarm.errors import UserError


def checked_pairs(pairs: Rows | ArrayLike | None, x_rows: int, y_rows: int) -> Indices:
    """An n x 2 array of distinct (row of x, row of y) in ascending order; 0 x 2 where there are none.

    A row may have several partners, as an image has several captions. The order given changes no fit.
    """
    wanted = "pairs must be an n x 2 array of whole numbers, a row of x and its row of y on each line"
    try:
        given = to_numpy([] if pairs is None else pairs)  # type: ignore[arg-type]
    except ValueError as error:
        raise UserError(f"{wanted}, but its lines differ in length.") from error
    if given.shape in ((0,), (0, 2)):
        return np.empty((0, 2), np.int64)
    if given.ndim != 2 or given.shape[1] != 2 or given.dtype.kind not in "iu":
        raise UserError(f"{wanted}, not {given.dtype} of shape {given.shape}.")
    for name, numbers, rows in (("x", given[:, 0], x_rows), ("y", given[:, 1], y_rows)):
        if len(outside := np.flatnonzero((numbers < 0) | (numbers >= rows))):
            pair = outside[0]
            raise UserError(f"Pair {pair} names row {numbers[pair]} of {name}, whose rows are 0 to {rows - 1}.")
    return np.unique(given.astype(np.int64), axis=0)
