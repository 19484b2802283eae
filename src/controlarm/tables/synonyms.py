"""Users' tables whose columns go by several names."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.tables.read import read_table


def read_by_meaning(path: Path, names: Mapping[str, Sequence[str]], optional: Sequence[str] = ()) -> pl.DataFrame:
    """For each meaning, the first column that has one of its names; and those `optional` columns that are there."""
    table = read_table(path, (), (*(name for each in names.values() for name in each), *optional))
    columns = {}
    for meaning, each in names.items():
        if not (present := [name for name in each if name in table]):
            raise UserError(f"{path} has no column named {' or '.join(each)}; rename the one with each {meaning}")
        columns[meaning] = present[0]
    return table.select(**columns, **{name: name for name in optional if name in table})
