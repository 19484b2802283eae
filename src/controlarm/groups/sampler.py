"""Whole groups, in a seeded order, up to an exact number of rows. This is not a uniform sample of rows."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from controlarm.errors import UserError


@dataclass(frozen=True)
class GroupSample:
    """The groups kept, and the swaps that were needed to meet the budget, if any."""

    kept: frozenset[str]
    repair_added: list[str]
    repair_removed: list[str]


def sample_groups(sizes: Mapping[str, int], budget: int, seed: int) -> GroupSample:
    """Order the groups by SHA-256 of `<seed>:<group>` and keep each that fits, as the published sampler does.

    That rule keeps the first few groups of each size. Where it leaves rows over, the repair changes how many.
    """
    order = sorted(sizes, key=lambda group: hashlib.sha256(f"{seed}:{group}".encode()).digest())
    by_size: dict[int, list[str]] = {}
    taken: Counter[int] = Counter()
    left = budget
    for group in order:
        size = sizes[group]
        by_size.setdefault(size, []).append(group)
        if size <= left:
            taken[size] += 1
            left -= size
    changes = _repair({size: (taken[size], len(groups)) for size, groups in by_size.items()}, left) if left else {}
    if changes is None:
        raise UserError(
            f"no set of whole groups has exactly {budget:,} rows; choose a budget that whole groups can fill"
        )
    kept, added, removed = [], [], []
    for size, groups in sorted(by_size.items()):
        before, after = taken[size], taken[size] + changes.get(size, 0)
        kept += groups[:after]
        added += groups[before:after]
        removed += groups[after:before]
    return GroupSample(frozenset(kept), added, removed)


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
