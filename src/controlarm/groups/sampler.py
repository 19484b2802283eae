"""Whole groups, in a seeded order, up to an exact number of rows. This is not a uniform sample of rows."""

import hashlib

import polars as pl

from controlarm.errors import UserError


def sample_groups(groups: pl.DataFrame, budget: int, seed: int) -> pl.DataFrame:
    """Order the groups by SHA-256 of `<seed>:<name>` and keep each that fits, as the published sampler does.

    That rule keeps the first few groups of each size. Where it leaves rows over, the repair changes how many.
    `groups` has `name` and `size`. They come back in that order with `kept`, and `repaired` where the repair decided.
    """
    keys = (f"{seed}:" + groups["name"]).cast(pl.Binary).to_list()
    digests = pl.Series([hashlib.sha256(key).digest() for key in keys], dtype=pl.Binary)
    words = digests.bin.reinterpret(dtype=pl.Array(pl.UInt64, 4), endianness="big")  # numbers sort faster than bytes
    ordered = groups.sort(words.arr.get(place) for place in range(4)).with_columns(pl.col("size").cast(pl.Int64))
    available = dict(ordered["size"].value_counts().rows())
    taken, waiting, left = dict.fromkeys(available, 0), ordered["size"], budget
    # Each round takes the groups before the first that does not fit; no later one of that size can fit either.
    while len(waiting := waiting.filter(waiting <= left)):
        fitting = waiting.filter(waiting.cum_sum() <= left)
        for size, count in fitting.value_counts().rows():
            taken[size] += count
            left -= size * count
        waiting = waiting[len(fitting) :]
    changes = _repair({size: (taken[size], available[size]) for size in available}, left) if left else {}
    if changes is None:
        raise UserError(
            f"no set of whole groups has exactly {budget:,} rows; choose a budget that whole groups can fill"
        )

    def among_first(counts: dict[int, int]) -> pl.Expr:
        return pl.int_range(pl.len()).over("size") < pl.col("size").replace_strict(counts, return_dtype=pl.Int64)

    kept = among_first({size: count + changes.get(size, 0) for size, count in taken.items()})
    return ordered.with_columns(kept=kept, repaired=kept != among_first(taken))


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
