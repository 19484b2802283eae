from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from controlarm.tables.id_column import ByHash

# Crowds at both ends, where a search could run off the table.
HASHES = st.lists(st.integers(0, 2**64 - 1) | st.integers(0, 20) | st.integers(2**64 - 20, 2**64 - 1))


@given(HASHES, HASHES)
def test_counts_by_hash_are_a_counters(held, others):
    counts, wanted = ByHash.counting(np.array(held, np.uint64)), [*others, *held]
    assert counts[np.array(wanted, np.uint64)].tolist() == [Counter(held)[each] for each in wanted]
