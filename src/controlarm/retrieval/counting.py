"""Count the gallery items that score above, and equal to, each query's partner.

A cheap product with a bound on its error settles almost every comparison, and the rest are computed in float64. A query
with too many close calls goes on to a finer product: 8 bits, then 32, then 64.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.arrays.kernels import vector_kernel
from controlarm.arrays.products import Rounded, code_products, in_8_bits, in_32_bits, worth_quantising
from controlarm.arrays.rows import Doubles, Indices
from controlarm.arrays.threads import over_rows

TILE_QUERIES, TILE_ITEMS = 1024, 4096  # a tile's products and rows fit in the last cache
FLOAT64_SCORES = 2**25  # at a time


class Tally(NamedTuple):
    """Gallery rows are distinct here. `copies` is how often each occurs: [in the whole gallery, in the subset]."""

    queries: NDArray[Any]
    gallery: NDArray[Any]
    copies: NDArray[np.int32]
    partners: Indices
    own: Doubles  # each query's score with its partner
    higher: Indices  # [2, queries], as `copies`
    equal: Indices
    gave_up: NDArray[np.bool_]


def count_rivals(
    queries: torch.Tensor, gallery: torch.Tensor, partners: Indices, inside: NDArray[np.bool_]
) -> tuple[Indices, Indices]:
    """The counts `higher` and `equal` (partner included), each as [whole gallery or subset, query]."""
    gallery, ids = _distinct(gallery)
    copies = np.array([np.bincount(ids), np.bincount(ids, inside)], np.int32)
    partners = ids[partners]
    higher, equal = np.zeros((2, 2, len(queries)), np.int64)
    left = np.arange(len(queries))
    if queries.is_cpu:
        own, gave_up = np.empty(len(queries)), np.empty(len(queries), bool)
        tally = Tally(queries.numpy(), gallery.numpy(), copies, partners, own, higher, equal, gave_up)
        over_rows(partial(_score_partners, tally), len(queries))
        if worth_quantising(queries, gallery):
            left = _screen(tally, left, in_8_bits(queries), in_8_bits(gallery), close_share=1 / 24)
        if len(left):
            left = _screen(tally, left, in_32_bits(queries), in_32_bits(gallery), close_share=1 / 8)
    if len(left):
        higher[:, left], equal[:, left] = _count_in_float64(queries, left, gallery.double(), partners, copies)
    return higher, equal


def _distinct(gallery: torch.Tensor) -> tuple[torch.Tensor, Indices]:
    """The distinct rows, and which of them each row is. Scoring each only once is what makes copies tie exactly."""
    seen: dict[bytes, int] = {}
    ids = np.array([seen.setdefault((row + 0).tobytes(), len(seen)) for row in gallery.cpu().numpy()])  # -0 is 0
    if len(seen) < len(gallery):
        gallery = gallery[torch.from_numpy(np.unique(ids, return_index=True)[1])]
    return gallery, ids


def _screen(tally: Tally, left: Indices, queries: Rounded, gallery: Rounded, close_share: float) -> Indices:
    """Count for the queries in `left`. Returns those for which more than a share of some tile was too close to call."""
    tally.higher[:, left] = tally.equal[:, left] = tally.gave_up[left] = False
    space = np.empty(TILE_QUERIES * TILE_ITEMS, np.int32)

    def count(products: NDArray[Any], ids: Indices, block: Rounded, first: int, start: int, stop: int) -> None:
        close = np.zeros(TILE_ITEMS, np.uint8)
        _count_tile(tally, products, ids, block, tile, first, most_close, close, close.view(np.uint64), start, stop)

    most_close = int(close_share * min(TILE_ITEMS, len(gallery.codes))) + 8
    for first in range(0, len(gallery.codes), TILE_ITEMS):
        tile, going = gallery.take(slice(first, first + TILE_ITEMS)), left[~tally.gave_up[left]]
        for start in range(0, len(going), TILE_QUERIES):
            ids = going[start : start + TILE_QUERIES]
            block = queries.take(ids)
            over_rows(partial(count, code_products(block, tile, space), ids, block, first), len(ids))
    return left[tally.gave_up[left]]


def _count_in_float64(
    queries: torch.Tensor, ids: Indices, gallery: torch.Tensor, partners: Indices, copies: NDArray[np.int32]
) -> Indices:
    weights = torch.from_numpy(copies).to(gallery)
    pairs = torch.from_numpy(np.stack([ids, partners[ids]], axis=1)).to(gallery.device)
    counts = []
    for block in pairs.split(max(1, FLOAT64_SCORES // len(gallery))):
        scores = queries[block[:, 0]].double() @ gallery.T
        own = scores.gather(1, block[:, 1:])
        counts.append(torch.stack([weights @ found.double().T for found in (scores > own, scores == own)]))
    return torch.cat(counts, dim=2).long().cpu().numpy()


@vector_kernel
def _score(query: NDArray[Any], item: NDArray[Any]) -> float:
    total = 0.0
    for k in range(len(query)):
        total += np.float64(query[k]) * np.float64(item[k])
    return total


@vector_kernel
def _score_partners(tally: Tally, start: int, stop: int) -> None:
    for query in range(start, stop):
        tally.own[query] = _score(tally.queries[query], tally.gallery[tally.partners[query]])


@vector_kernel
def _count_tile(
    tally: Tally,
    products: NDArray[Any],
    ids: Indices,
    block: Rounded,
    tile: Rounded,
    first: int,
    most_close: int,
    close: NDArray[np.uint8],
    close_by_eights: NDArray[np.uint64],
    start: int,
    stop: int,
) -> None:
    """Add one tile's items, which begin at gallery row `first`, to the counts of queries `ids[start:stop]`."""
    in_all, in_subset = tally.copies[0, first:], tally.copies[1, first:]
    for i in range(start, stop):
        query, line = ids[i], products[i]
        step, error, length, own = block.step[i], block.error[i], block.length[i], np.float32(tally.own[query])
        above = above_in_subset = close_calls = np.int32(0)
        for j in range(len(line)):
            lead = np.float32(line[j]) * step * tile.step[j] - own
            doubt = error * tile.length[j] + length * tile.error[j]
            above = np.int32(above + in_all[j] * (lead > doubt))
            above_in_subset = np.int32(above_in_subset + in_subset[j] * (lead > doubt))
            close[j] = is_close = abs(lead) <= doubt
            close_calls = np.int32(close_calls + is_close)
        if close_calls > most_close:
            tally.gave_up[query] = True
            continue
        tally.higher[0, query] += above
        tally.higher[1, query] += above_in_subset
        for eight in range(len(close_by_eights) if close_calls else 0):
            for j in range(8 * eight, 8 * eight + 8 if close_by_eights[eight] else 0):
                if close[j]:
                    score = tally.own[query]
                    if first + j != tally.partners[query]:
                        score = _score(tally.queries[query], tally.gallery[first + j])
                    if score >= tally.own[query]:
                        counts = tally.higher if score > tally.own[query] else tally.equal
                        counts[0, query] += in_all[j]
                        counts[1, query] += in_subset[j]
