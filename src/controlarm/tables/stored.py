"""Tables that one stage hands to the next: Parquet files whose bytes depend on their content alone."""

from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.provenance.atomic import atomic_path

ROWS_A_GROUP = 1 << 20


def write_stored_table(table: pl.DataFrame, path: Path, version: int = 1) -> None:
    with atomic_path(path) as scratch:
        # Chunk borders follow the number of threads, and would otherwise reach the bytes.
        table.rechunk().write_parquet(scratch, row_group_size=ROWS_A_GROUP, metadata={"format_version": str(version)})


def read_stored_table(path: Path, version: int = 1) -> pl.DataFrame:
    try:
        with path.open("rb") as file:  # polars would take brackets in a path as a pattern
            found = pl.read_parquet_metadata(file).get("format_version")
        table = pl.read_parquet(path, glob=False)
    except (pl.exceptions.PolarsError, FileNotFoundError) as error:
        raise UserError(f"{path} is missing or damaged; make it again with `dvc repro`") from error
    if found != str(version):
        raise UserError(f"{path} has format version {found} and this controlarm reads {version}; upgrade controlarm")
    return table
