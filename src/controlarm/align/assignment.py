"""One-to-one matching for the largest total inner product."""

import torch

from controlarm.align.published import scipy_assignment
from controlarm.arrays.rows import Indices, Rows, comparable_rows


def assign(queries: Rows, keys: Rows) -> tuple[Indices, Indices]:
    """The min(n, m) pairs `(rows[i], columns[i])` with the largest total inner product, in ascending row order."""
    return Matcher()(*comparable_rows(queries, "queries", keys, "keys"))


class Matcher:
    def __call__(
        self, queries: torch.Tensor, keys: torch.Tensor, key_ids: Indices | None = None
    ) -> tuple[Indices, Indices]:
        return scipy_assignment(queries, keys)
