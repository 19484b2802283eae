"""Count the gallery items that score above, and equal to, each query's partner.

A cheap product with a bound on its error settles almost every comparison, and the rest are computed in float64. A query
with too many close calls goes on to a finer product: 8 bits, then 16, 32 and 64.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.arrays.kernels import vector_kernel
from controlarm.arrays.products import Rounded, code_products, full_precision, in_8_bits, in_32_bits, worth_quantising
from controlarm.arrays.rows import Doubles, Indices
from controlarm.arrays.threads import in_threads, over_rows
from controlarm.retrieval.sixteen_bits import in_16_bits, panel_products, worth_16_bits

TILE_QUERIES, TILE_ITEMS = 1024, 2048  # so that a tile's products and rows stay in the cache
FLOAT64_SCORES = 2**25  # at a time
CLOSE, ABOVE = 1, 2  # verdicts on an item; 0 is below
EIGHT_CLOSE = np.uint64(0x0101010101010101)

Product = Callable[[Rounded, Rounded, NDArray[np.int32]], NDArray[Any]]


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
            left = _screen(tally, left, in_8_bits(queries), in_8_bits(gallery), close_share=1 / 40)
        if worth_16_bits(len(left), gallery):
            left = _screen(tally, left, in_16_bits(queries), in_16_bits(gallery, panels=True), 1 / 20, panel_products)
        if len(left):
            left = _screen(tally, left, in_32_bits(queries), in_32_bits(gallery), close_share=1 / 16)
    if len(left):
        higher[:, left], equal[:, left] = _count_in_float64(queries, left, gallery.double(), partners, copies)
    return higher, equal


def _distinct(gallery: torch.Tensor) -> tuple[torch.Tensor, Indices]:
    """The distinct rows, and which of them each row is. Scoring each only once is what makes copies tie exactly."""
    checksums = gallery.view(torch.int32).sum(dim=1, dtype=torch.int32) & 0x7FFFFFFF  # the same for 0 and -0
    _, checksum_of, counts = checksums.unique(return_inverse=True, return_counts=True)
    suspects = (counts[checksum_of] > 1).nonzero()[:, 0]
    first_copy, seen = np.arange(len(gallery)), dict[bytes, int]()
    for index, row in zip(suspects.tolist(), gallery[suspects].cpu().numpy(), strict=True):
        first_copy[index] = seen.setdefault((row + 0).tobytes(), index)  # -0 + 0 is 0
    kept, ids = np.unique(first_copy, return_inverse=True)
    return gallery[torch.from_numpy(kept)] if len(kept) < len(gallery) else gallery, ids


def _screen(
    tally: Tally,
    left: Indices,
    queries: Rounded,
    gallery: Rounded,
    close_share: float,
    multiply: Product = code_products,
) -> Indices:
    """Count for the queries in `left`. Returns those for which more than a share of some tile was too close to call."""
    tally.higher[:, left] = tally.equal[:, left] = tally.gave_up[left] = False

    def count(ids: Indices) -> None:
        space, verdicts = np.empty(len(ids) * TILE_ITEMS, np.int32), np.empty(TILE_ITEMS, np.uint8)
        block = queries.take(ids)
        for first in range(0, len(gallery.codes), TILE_ITEMS):
            tile = gallery.take(slice(first, first + TILE_ITEMS))
            most = 8 + int(close_share * len(tile.codes)) * (3 if first else 1)  # giving up late wastes earlier tiles
            verdicts[:] = 0
            products = multiply(block, tile, space)
            _count_tile(tally, products, ids, block, tile, first, most, verdicts, verdicts.view(np.uint64))
            if not (going := ~tally.gave_up[ids]).any():
                return
            if not going.all():
                ids, block = ids[going], block.take(going.nonzero()[0])

    blocks = max(-(-len(left) // TILE_QUERIES), min(torch.get_num_threads(), len(left) // 64))
    with full_precision(torch.device("cpu")):
        in_threads(count, np.array_split(left, blocks))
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
def _compare(
    line: NDArray[Any], step: float, error: float, length: float, tile: Rounded, own: np.float32, out: NDArray[np.uint8]
) -> None:
    for j in range(len(line)):
        lead = np.float32(line[j]) * step * tile.step[j] - own
        doubt = error * tile.length[j] + length * tile.error[j]
        out[j] = np.uint8(ABOVE) if lead > doubt else np.uint8(lead >= -doubt)


@vector_kernel
def _count_tile(
    tally: Tally,
    products: NDArray[Any],
    ids: Indices,
    block: Rounded,
    tile: Rounded,
    first: int,
    most_close: int,
    verdicts: NDArray[np.uint8],
    by_eights: NDArray[np.uint64],
) -> None:
    """Add one tile's items, which begin at gallery row `first`, to the counts of the queries `ids`."""
    in_all, in_subset = tally.copies[0, first:], tally.copies[1, first:]
    for i in range(len(ids)):
        query, line = ids[i], products[i, : len(tile.step)]
        _compare(line, block.step[i], block.error[i], block.length[i], tile, np.float32(tally.own[query]), verdicts)
        above = above_in_subset = close_calls = np.int32(0)
        for j in range(len(line)):
            above = np.int32(above + (in_all[j] if verdicts[j] == ABOVE else 0))
            above_in_subset = np.int32(above_in_subset + (in_subset[j] if verdicts[j] == ABOVE else 0))
            close_calls = np.int32(close_calls + (verdicts[j] & CLOSE))
        if close_calls > most_close:
            tally.gave_up[query] = True
            continue
        tally.higher[0, query] += above
        tally.higher[1, query] += above_in_subset
        for eight in range(len(by_eights) if close_calls else 0):
            for j in range(8 * eight, 8 * eight + 8 if by_eights[eight] & EIGHT_CLOSE else 0):
                if verdicts[j] == CLOSE:
                    score = tally.own[query]
                    if first + j != tally.partners[query]:
                        score = _score(tally.queries[query], tally.gallery[first + j])
                    if score >= tally.own[query]:
                        counts = tally.higher if score > tally.own[query] else tally.equal
                        counts[0, query] += in_all[j]
                        counts[1, query] += in_subset[j]
