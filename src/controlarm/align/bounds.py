"""Scores as an auction reads them, and how an upper bound on one is tightened when a bid comes to depend on it.

A screened score passes through three stages, each dearer and closer than the last: the 8-bit product of the rows' heads
with a bound for their tails, the 8-bit product of both parts, and the score in full.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from controlarm.arrays.kernels import kernel, prefetch, vector_kernel
from controlarm.arrays.products import Rounded
from controlarm.arrays.rows import Doubles, Indices, Reals

ABSENT = -1  # the line of a row whose scores are still on the GPU
LARGEST_ENTRY = 32_000  # of a screened matrix, which holds int16


class Scores(NamedTuple):
    """The problem. A score is its entry of `matrix` times its row's `unit`.

    With `screened`, that is only an upper bound on the inner product of `rows` and `columns`. Where there are tails, an
    even entry has the `reach` of both tails in place of their product.
    """

    matrix: NDArray[Any]
    line: Indices  # of each row in `matrix`, or ABSENT
    unit: Doubles  # a power of two, so that multiplying rounds nothing
    screened: bool
    rows: Reals
    columns: Reals
    row_tails: Rounded
    column_tails: Rounded


def stored_scores(matrix: Reals) -> Scores:
    no_tails = Rounded(np.empty((0, 0), np.int8), *np.empty((3, 0), np.float32))
    return Scores(matrix, np.arange(len(matrix)), np.ones(len(matrix)), False, matrix[:0], matrix[:0], *[no_tails] * 2)


@kernel
def remember(scores: Scores, row: int, column: int, score: float) -> None:
    """Replace an entry by a closer bound, which is odd."""
    scores.matrix[row, column] = np.int64(np.ceil(score / scores.unit[row])) | 1


@vector_kernel
def add_tails(scores: Scores, row: int, columns: NDArray[np.int32]) -> None:
    """Bring these entries of a row to the second stage."""
    a, b, line = scores.row_tails, scores.column_tails, scores.matrix[row]
    own = a.codes[row]
    step, error, length = np.float64(a.step[row]), np.float64(a.error[row]), np.float64(a.length[row])
    for column in columns:
        if not np.int64(line[column]) & 1:
            prefetch(b.codes[column])
    for column in columns:
        if np.int64(line[column]) & 1:
            continue
        other, product = b.codes[column], np.int32(0)
        for k in range(len(own)):
            product = np.int32(product + np.int32(own[k]) * np.int32(other[k]))
        closer = product * step * b.step[column] + error * b.length[column] + length * b.error[column]
        reach = (length + error) * (np.float64(b.length[column]) + b.error[column])
        remember(scores, row, column, line[column] * scores.unit[row] + min(closer - reach, 0))
