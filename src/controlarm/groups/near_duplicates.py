"""Near-duplicate texts by the Jaccard similarity of their word 5-grams. The search is exact: it misses no pair."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from controlarm.errors import UserError
from controlarm.groups.shingles import Counts, shingles

SHINGLE_WORDS = 5
ENTRIES_A_BLOCK = 4_000_000
ROUNDING = 1e-9


def similar_pairs(texts: Sequence[str], threshold: float = 0.5) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """All pairs `[i, j]` with i < j whose similarity is at least `threshold`, in order, and their similarities.

    Prefix filtering: with every text's shingles sorted rarest first, two texts that share k of them must meet within
    the first size - k + 1 of each. Boilerplate sorts last, and so brings no candidates.
    """
    if not 0 < threshold <= 1:
        raise UserError(f"a Jaccard threshold must be above 0 and at most 1, not {threshold}")
    shared, sizes = _shared_shingles(texts)
    as_larger = _prefixes(shared, threshold * sizes)
    as_smaller = _prefixes(shared, 2 * threshold / (1 + threshold) * sizes)
    pairs, similarities = [np.empty((0, 2), np.int64)], [np.empty(0)]
    for start, meetings in _products(as_larger, as_smaller):
        larger, smaller = meetings.nonzero()
        larger = larger + start
        ordered = (sizes[larger] > sizes[smaller]) | ((sizes[larger] == sizes[smaller]) & (larger > smaller))
        possible = ordered & (sizes[smaller] >= threshold * sizes[larger] - ROUNDING)
        candidates = np.column_stack([larger, smaller])[possible]
        for block in _blocks(sizes[candidates[:, 0]]):
            first, second = candidates[block].T
            common = shared[first].multiply(shared[second]).sum(axis=1)
            jaccard = common / (sizes[first] + sizes[second] - common)
            pairs.append(np.sort(candidates[block][jaccard >= threshold], axis=1))
            similarities.append(jaccard[jaccard >= threshold])
    found = np.concatenate(pairs)
    order = np.lexsort(found.T[::-1])
    return found[order], np.concatenate(similarities)[order]


def nearest_texts(queries: Sequence[str], corpus: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The first most similar text of the corpus for each query, or -1 if none shares a shingle, and the similarity."""
    shared, sizes = _shared_shingles([*corpus, *queries])
    nearest, similarity = np.full(len(queries), -1), np.zeros(len(queries))
    for start, common in _products(shared[len(corpus) :], shared[: len(corpus)]):
        counts = np.diff(common.indptr)
        own = np.repeat(sizes[len(corpus) + start :][: len(counts)], counts)
        jaccard = common.data / (own + sizes[common.indices] - common.data)
        rows = np.flatnonzero(counts)
        best = np.maximum.reduceat(jaccard, common.indptr[rows])
        tied = np.where(jaccard == np.repeat(best, counts[rows]), common.indices, len(corpus))
        nearest[start + rows], similarity[start + rows] = np.minimum.reduceat(tied, common.indptr[rows]), best
    return nearest, similarity


def _shared_shingles(texts: Sequence[str]) -> tuple[Any, Counts]:
    """A 0/1 matrix [text, shingle] of the shingles that occur more than once, rarest first, and each text's size."""
    hashes, counts = shingles(texts, SHINGLE_WORDS)
    order = np.argsort(hashes)
    hashes = hashes[order]
    occurrences = np.diff(np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1], True])) if len(hashes) else counts[:0]
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), counts)[order[np.repeat(occurrences > 1, occurrences)]]
    occurrences = occurrences[occurrences > 1]
    columns = np.repeat(np.argsort(np.argsort(occurrences)), occurrences)
    shared = csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape=(len(texts), len(occurrences)))
    shared.sum_duplicates()
    shared.data[:] = 1
    return shared, counts - np.bincount(rows, minlength=len(texts)) + np.diff(shared.indptr)


def _prefixes(shared: Any, least_overlap: NDArray[np.floating]) -> Any:
    """Each row without its `least_overlap` - 1 commonest shingles."""
    counts = np.diff(shared.indptr)
    from_end = np.repeat(shared.indptr[1:], counts) - np.arange(shared.nnz)
    prefixes = shared.copy()
    prefixes.data[from_end < np.repeat(least_overlap - ROUNDING, counts)] = 0
    prefixes.eliminate_zeros()
    return prefixes


def _products(left: Any, right: Any) -> Iterator[tuple[int, Any]]:
    """`left @ right.T` by blocks of rows that fit in memory, each with its first row's number."""
    postings = right.T.tocsr()
    for block in _blocks(left @ np.diff(postings.indptr).astype(np.int64)):
        yield block.start, left[block] @ postings


def _blocks(costs: Counts) -> Iterator[slice]:
    starts = np.flatnonzero(np.diff(np.cumsum(costs) // ENTRIES_A_BLOCK, prepend=-1)).tolist()
    return map(slice, starts, [*starts[1:], len(costs)])
