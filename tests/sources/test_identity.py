import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controlarm.provenance.hashes import sha256_json
from controlarm.sources import identity as module
from controlarm.sources.identity import SPLITS, build_identity, row_identity_sha256

NAMES = st.lists(st.text(max_size=3) | st.text('ab "\\/~\x7f', max_size=3), min_size=1, max_size=7)


@given(st.tuples(NAMES, NAMES, NAMES))
def test_the_hash_of_the_rows_is_that_of_their_json(names):
    sources = dict(zip(SPLITS, names, strict=True))
    tables = {split: pl.DataFrame({"item_id": "i", "source": ids, "known": True}) for split, ids in sources.items()}
    rows = sum(map(len, names))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "VALUES_AT_ONCE", 2)
        found = row_identity_sha256(build_identity(tables))
    assert found == sha256_json(sources | {"item_id": ["i"] * rows, "known": [True] * rows})
