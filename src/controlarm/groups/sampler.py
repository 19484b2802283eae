"""Whole groups, in a seeded order, up to an exact number of rows. This is not a uniform sample of rows."""

import hashlib
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.errors import UserError

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def sample_groups(groups: pl.DataFrame, budget: int, seed: int) -> pl.DataFrame:
    """Order the groups by SHA-256 of `<seed>:<name>` and keep each that fits, as the published sampler does.

    That rule keeps the first few groups of each size. Where it leaves rows over, the repair changes how many.
    `groups` has `name` and `size`. They come back in that order with `kept`, and `repaired` where the repair decided.
    """
    groups = groups.with_columns(pl.col("size").cast(pl.Int64))
    order, kept, repaired = sample_sizes(
        groups["name"].cast(pl.Binary).to_list(), groups["size"].to_numpy(), budget, seed
    )
    return groups[order].with_columns(kept=kept, repaired=repaired)


def sample_sizes(names: Sequence[bytes], sizes: Numbers, budget: int, seed: int) -> tuple[Numbers, Flags, Flags]:
    """`sample_groups` without a table, for many small samples: the order, and in it `kept` and `repaired`."""
    order = _hashed_order(names, seed)
    sizes = sizes[order]
    taken, waiting, left = np.zeros(len(sizes), bool), np.arange(len(sizes)), budget
    # Each round takes the groups before the first that does not fit; no later one of that size can fit either.
    while len(waiting := waiting[sizes[waiting] <= left]):
        fitting = waiting[sizes[waiting].cumsum() <= left]
        taken[fitting], waiting, left = True, waiting[len(fitting) :], left - int(sizes[fitting].sum())
    if not left:
        return order, taken, np.zeros_like(taken)
    of_size = {size: np.flatnonzero(sizes == size) for size in np.unique(sizes).tolist()}
    counts = {size: (int(taken[places].sum()), len(places)) for size, places in of_size.items()}
    if (changes := _repair(counts, left)) is None:
        raise UserError(
            f"no set of whole groups has exactly {budget:,} rows; choose a budget that whole groups can fill"
        )
    kept = np.zeros_like(taken)
    for size, places in of_size.items():
        kept[places[: counts[size][0] + changes[size]]] = True
    return order, kept, kept != taken


def _hashed_order(names: Sequence[bytes], seed: int) -> Numbers:
    start, sha256 = f"{seed}:".encode(), hashlib.sha256
    words = np.frombuffer(b"".join([sha256(start + name).digest() for name in names]), ">u8").reshape(-1, 4)
    firsts = words[:, 0].astype(np.uint64)  # which nearly always decide, and sort many times faster
    order = np.argsort(firsts)
    return order if np.diff(firsts[order]).all() else np.lexsort(words.T[::-1])


def _repair(counts: dict[int, tuple[int, int]], missing: int) -> dict[int, int] | None:
    """Changes to the number of groups taken of each size that add `missing` rows, from (taken, available) by size.

    The largest change allowed doubles from 1 until there is a solution, so the sample stays near the published one.
    """
    reach = 1
    while True:
        spans = {size: range(-min(taken, reach), min(of - taken, reach) + 1) for size, (taken, of) in counts.items()}
        if (changes := _solve(spans, missing)) is not None:
            return changes
        if all(reach >= of for _, of in counts.values()):
            return None
        reach *= 2


def _solve(spans: dict[int, range], total: int) -> dict[int, int] | None:
    """Bounded subset sum. Larger groups are settled first, each by the smallest change that leaves a solution."""
    total -= sum(size * span.start for size, span in spans.items())
    sizes = sorted(spans)
    # Bit t of reachable[i] is set when the i smallest sizes can give t rows more than their least.
    reachable = [1]
    for size in sizes:
        sums, covered = reachable[-1], 1
        while covered < len(spans[size]):
            step = min(covered, len(spans[size]) - covered)
            sums |= sums << step * size
            covered += step
        reachable.append(sums)
    if total < 0 or not reachable.pop() >> total & 1:
        return None
    changes = {}
    for size in reversed(sizes):
        sums, span = reachable.pop(), spans[size]
        for change in sorted(span, key=abs):
            rest = total - (change - span.start) * size
            if rest >= 0 and sums >> rest & 1:
                changes[size], total = change, rest
                break
    return changes
