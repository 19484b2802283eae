"""Tables that one stage hands to the next."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from controlarm.studies.rewrites.layout import made
from controlarm.tables.stored import read_stored_table, write_stored_table

Tables = dict[str, pl.DataFrame]


def read_frame(path: Path) -> pl.DataFrame:
    return read_stored_table(made(path))


def write_tables(tables: Mapping[str, pl.DataFrame], folder: Path) -> None:
    """A table without rows is left out."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        if table.height:
            write_stored_table(table, folder / f"{name}.parquet")


def read_tables(folder: Path) -> Tables:
    return {path.stem: read_frame(path) for path in sorted(made(folder).rglob("*.parquet"))}


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal_relaxed") if frames else pl.DataFrame()


def sha256_frame(frame: pl.DataFrame) -> str:
    """Of the content, where a Parquet file's bytes would change with the library."""
    return hashlib.sha256(frame.write_ndjson().encode()).hexdigest()
