"""Where each query's true partner ranks in a gallery."""

from dataclasses import dataclass

import numpy as np

from controlarm.arrays.rows import Doubles, Indices, Rows, comparable_rows, to_numpy
from controlarm.errors import UserError
from controlarm.retrieval import metrics
from controlarm.retrieval.counting import count_rivals


@dataclass(frozen=True, eq=False)
class Ranks:
    """Per query: the items that score above its partner, and the other items that score the same."""

    higher: Indices
    tied: Indices

    @property
    def midrank(self) -> Doubles:
        return metrics.midrank(self.higher, self.tied)


def rank_partners(queries: Rows, gallery: Rows, partners: Rows) -> Ranks:
    """Rank gallery row `partners[i]` for query i by inner product, on the device of the inputs.

    The order is that of float64 scores, whatever the input type. Identical gallery rows tie exactly.
    """
    return _rank(queries, gallery, partners, None)[0]


def rank_in_galleries(queries: Rows, gallery: Rows, partners: Rows, subset: Rows) -> tuple[Ranks, Ranks]:
    """From one pass: ranks in the whole gallery, and ranks that count only the other items where `subset` is true."""
    return _rank(queries, gallery, partners, subset)


def _rank(queries: Rows, gallery: Rows, partners: Rows, subset: Rows | None) -> tuple[Ranks, Ranks]:
    queries, gallery = comparable_rows(queries, "queries", gallery, "gallery rows")
    partners = _checked_partners(to_numpy(partners), len(queries), len(gallery))
    inside = np.zeros(len(gallery), bool) if subset is None else to_numpy(subset)
    if inside.dtype != bool or inside.shape != (len(gallery),):
        raise UserError(f"subset must hold one true or false for each of the {len(gallery)} gallery rows.")
    higher, equal = count_rivals(queries, gallery, partners, inside)
    return Ranks(higher[0], equal[0] - 1), Ranks(higher[1], equal[1] - inside[partners])


def _checked_partners(partners: Indices, queries: int, items: int) -> Indices:
    if partners.dtype.kind not in "iu" or partners.shape != (queries,):
        raise UserError(f"partners must hold one whole gallery row number for each of the {queries} queries.")
    outside = np.flatnonzero((partners < 0) | (partners >= items))
    if len(outside):
        query = outside[0]
        raise UserError(f"The partner of query {query} is {partners[query]}, but gallery rows are 0 to {items - 1}.")
    return partners.astype(np.int64)
