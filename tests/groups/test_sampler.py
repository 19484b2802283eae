import hashlib

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controlarm.errors import UserError
from controlarm.groups.sampler import sample_groups


def sample_of(sizes, budget, seed):
    """The groups kept, and those that the repair added or removed."""
    sample = sample_groups(pl.DataFrame({"name": list(sizes), "size": list(sizes.values())}), budget, seed)
    return set(sample.filter("kept")["name"]), set(sample.filter("repaired")["name"])


def published_rule(sizes, budget, seed):
    kept = set()
    for group in sorted(sizes, key=lambda group: hashlib.sha256(f"{seed}:{group}".encode()).digest()):
        if sizes[group] <= budget:
            kept.add(group)
            budget -= sizes[group]
    return kept, budget


@given(st.lists(st.integers(1, 12), min_size=1, max_size=14), st.integers(0, 2000))
def test_every_budget_that_whole_groups_can_fill_is_filled_and_no_other(counts, seed):
    sizes = {f"g{index}": count for index, count in enumerate(counts)}
    possible = {0}
    for count in counts:
        possible |= {total + count for total in possible}
    for budget in range(sum(counts) + 2):
        if budget not in possible:
            with pytest.raises(UserError, match="exactly"):
                sample_of(sizes, budget, seed)
            continue
        kept, repaired = sample_of(sizes, budget, seed)
        published, left = published_rule(sizes, budget, seed)
        assert sum(sizes[group] for group in kept) == budget
        assert kept == published ^ repaired
        assert bool(repaired) == bool(left)
        assert (kept, repaired) == sample_of(dict(reversed(sizes.items())), budget, seed)


def test_the_repair_swaps_few_groups_even_when_one_rare_size_decides():
    sizes = {f"g{index}": 2 for index in range(20_000)} | {"odd": 3}
    for budget in (20_000, 20_001):
        kept, repaired = sample_of(sizes, budget, 0)
        assert ("odd" in kept) == (budget % 2 == 1)
        assert len(repaired) <= 3
