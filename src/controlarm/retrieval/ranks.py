"""Where each query's true partner ranks in a gallery."""

from dataclasses import dataclass

import numpy as np
import torch

from controlarm.arrays.rows import Doubles, Indices, Rows, comparable_rows, to_numpy
from controlarm.errors import UserError
from controlarm.retrieval import metrics


@dataclass(frozen=True, eq=False)
class Ranks:
    """Per query: the items that score above its partner, and the other items that score the same."""

    higher: Indices
    tied: Indices

    @property
    def midrank(self) -> Doubles:
        return metrics.midrank(self.higher, self.tied)


def rank_partners(queries: Rows, gallery: Rows, partners: Rows) -> Ranks:
    """Rank gallery row `partners[i]` for query i by inner product, on the device of the inputs."""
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
    distinct, copy_of = torch.unique(gallery, dim=0, return_inverse=True)
    ids = copy_of.cpu().numpy()
    weights = torch.from_numpy(np.stack([np.bincount(ids), np.bincount(ids, inside)], 1)).to(gallery.device)
    distinct = distinct.double()
    counts = np.zeros((4, len(queries)), np.int64)
    for start in range(0, len(queries), 256):
        block = slice(start, start + 256)
        scores = queries[block].double() @ distinct.T
        own = scores.gather(1, torch.from_numpy(ids[partners[block]]).to(scores.device)[:, None])
        counts[:2, block] = ((scores > own).double() @ weights).T.cpu().numpy()
        counts[2:, block] = ((scores == own).double() @ weights).T.cpu().numpy()
    return Ranks(counts[0], counts[2] - 1), Ranks(counts[1], counts[3] - inside[partners])


def _checked_partners(partners: Indices, queries: int, items: int) -> Indices:
    if partners.dtype.kind not in "iu" or partners.shape != (queries,):
        raise UserError(f"partners must hold one whole gallery row number for each of the {queries} queries.")
    outside = np.flatnonzero((partners < 0) | (partners >= items))
    if len(outside):
        query = outside[0]
        raise UserError(f"The partner of query {query} is {partners[query]}, but gallery rows are 0 to {items - 1}.")
    return partners.astype(np.int64)
