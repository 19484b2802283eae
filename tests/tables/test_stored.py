import polars as pl
import pytest

from controlarm.errors import UserError
from controlarm.tables.stored import read_stored_table, write_stored_table


def test_the_bytes_do_not_depend_on_chunks_and_another_version_is_refused(tmp_path):
    table, paths = pl.DataFrame({"row": range(1000)}), [tmp_path / "[1]" / name for name in "ab"]
    write_stored_table(table, paths[0], 2)
    write_stored_table(pl.concat(table.iter_slices(7), rechunk=False), paths[1], 2)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert read_stored_table(paths[0], 2).equals(table)
    with pytest.raises(UserError, match="format version 2"):
        read_stored_table(paths[0])
